#include "common/index/canceller.h"

#include <algorithm>
#include <future>
#include <set>

#include "common/index/scan_index.h"
#include "common/row/number.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

// A key and a value.
using Row = std::pair<int, int>;
using Table = std::vector<Row>;
using Elements = std::set<Element>;

constexpr int kRows = 20'000;

Table Numbered() {
  Table table;
  for (int key = 0; key < kRows; ++key) table.emplace_back(key, 0);
  return table;
}

using KeyWriter = void (*)(int64_t number, ByteWriter& out);

// Serial numbers that pass zero, numbers too far apart for a NumberSet, fractions, text, and keys
// of two columns whose first ones repeat.
constexpr auto kKeyWriters = std::to_array<KeyWriter>({
    [](int64_t number, ByteWriter& out) { WriteInteger(number - kRows / 2, out); },
    [](int64_t number, ByteWriter& out) { WriteInteger(number * 1'000'003, out); },
    [](int64_t number, ByteWriter& out) { WriteScaled(false, number, -1, out); },
    [](int64_t number, ByteWriter& out) { WriteText(std::to_string(number), out); },
    [](int64_t number, ByteWriter& out) {
      WriteInteger(number / 7, out);
      WriteInteger(number % 7, out);
    },
});

Elements EitherButNotBoth(const Elements& one, const Elements& other) {
  Elements elements;
  std::ranges::set_symmetric_difference(one, other, std::inserter(elements, elements.end()));
  return elements;
}

absl::Status Unobserved(uint64_t /*rows*/) { return absl::OkStatus(); }

// Two scans whose batches come in turn, in an order that the caller chooses.
class Scans {
 public:
  Scans(Table source, Table target, Canceller::Limits limits = {1 << 20, 0},
        KeyWriter write_key = kKeyWriters[0])
      : write_key_(write_key),
        tables_{std::move(source), std::move(target)},
        canceller_(pool_, hasher_, limits) {}

  absl::Status Bring(Role role, size_t rows) {
    ByteWriter records;
    const size_t first = brought_[role];
    for (; brought_[role] < std::min(first + rows, tables_[role].size()); ++brought_[role]) {
      const Row row = tables_[role][brought_[role]];
      WriteEntryBody({ElementOf(row), KeyOf(row)}, records);
    }
    ASSIGN_OR_RETURN(records, canceller_.Sift(role, std::move(records), brought_[role] - first));
    return sorters_[role].Add(records.view());
  }

  // Brings what is left in step, and gives the elements of each side's rest.
  std::array<absl::StatusOr<Elements>, 2> Finish() {
    while (brought_[kSource] < tables_[kSource].size() ||
           brought_[kTarget] < tables_[kTarget].size()) {
      Must(Bring(kSource, 1000));
      Must(Bring(kTarget, 1000));
    }
    const auto finish = [this](Role role) {
      absl::StatusOr<Elements> rest = RestOf(role);
      canceller_.Leave();
      return rest;
    };
    auto source = std::async(std::launch::async, finish, kSource);
    absl::StatusOr<Elements> target = finish(kTarget);
    return {source.get(), std::move(target)};
  }

  absl::StatusOr<Elements> RestOf(Role role) {
    ASSIGN_OR_RETURN(const ByteWriter last, canceller_.EndScan(role, Unobserved, {}));
    RETURN_IF_ERROR(sorters_[role].Add(last.view()));
    ASSIGN_OR_RETURN(const auto rest, ScanIndex::Build(sorters_[role], pool_, {}));
    ASSIGN_OR_RETURN(const bool stands, canceller_.Agree(role, rest, Unobserved, {}));
    Elements elements;
    const auto take_back = [&](std::string_view records) {
      Entry entry;
      for (ByteReader in(records); !in.empty();) {
        ReadEntryBody(in, entry);
        elements.insert({hasher_.TokenOf(entry.key), entry.element.fingerprint});
      }
      return absl::OkStatus();
    };
    if (!stands) RETURN_IF_ERROR(canceller_.VisitCancelled(take_back).status());
    RETURN_IF_ERROR(rest->Read({}, [&](std::span<const Entry> entries) {
      for (const Entry& entry : entries) elements.insert(entry.element);
      return absl::OkStatus();
    }));
    return elements;
  }

  Elements WholeOf(Role role) const {
    Elements elements;
    for (const Row& row : tables_[role]) elements.insert(ElementOf(row));
    return elements;
  }

  Canceller& canceller() { return canceller_; }

 private:
  std::string KeyOf(Row row) const {
    return Written([&](ByteWriter& out) { write_key_(row.first, out); });
  }

  Element ElementOf(Row row) const {
    return {hasher_.TokenOf(KeyOf(row)),
            hasher_.FingerprintOf(BytesOf(std::array{row.first, row.second}))};
  }

  const TemporaryFolder folder_;
  PagePool pool_{100'000, folder_.path()};
  const Hasher hasher_{Seed{}, HashAlgorithm::kXxh3};
  const Schema schema_{{{"k", {}}}, {0}};
  KeyWriter write_key_;
  std::array<Table, 2> tables_;
  std::array<size_t, 2> brought_{};
  std::array<BucketSorter, 2> sorters_{BucketSorter(pool_, schema_, hasher_),
                                       BucketSorter(pool_, schema_, hasher_)};
  Canceller canceller_;
};

TEST(Canceller, RestsDifferExactlyAsTheTablesDo) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    Table source = Numbered();
    Table target = source;
    for (uint64_t edits = random() % 4 == 0 ? 3000 : random() % 30; edits > 0; --edits) {
      Table& table = random() % 2 == 0 ? source : target;
      const auto row = table.begin() + static_cast<ptrdiff_t>(random() % table.size());
      if (edits % 3 == 0) ++row->second;
      if (edits % 3 == 1) std::rotate(row, row + 1, table.end());
      if (edits % 3 == 2) table.erase(row);
    }
    std::shuffle(target.end() - (seed % 3 == 0 ? kRows / 2 : 0), target.end(), random);
    Scans scans(source, target, {size_t{20'000} << random() % 7, random() % 3000},
                kKeyWriters[seed % kKeyWriters.size()]);
    for (int turn = 0; turn < 60; ++turn)
      Must(scans.Bring(random() % 2 == 0 ? kSource : kTarget, random() % 1000));

    const auto [source_rest, target_rest] = scans.Finish();
    const uint64_t cancelled = scans.canceller().cancelled_rows();
    EXPECT_EQ(Must(source_rest).size() + cancelled, source.size()) << seed;
    EXPECT_EQ(Must(target_rest).size() + cancelled, target.size()) << seed;
    EXPECT_EQ(EitherButNotBoth(*source_rest, *target_rest),
              EitherButNotBoth(scans.WholeOf(kSource), scans.WholeOf(kTarget)))
        << seed;
  }
}

TEST(Canceller, MostRowsCancelThoughOneSideLeads) {
  Scans scans(Numbered(), Numbered());
  Must(scans.Bring(kSource, 5555));
  EXPECT_LT(Must(scans.Finish()[kSource]).size(), kRows / 5);
}

TEST(Canceller, NoShuffledRowCancels) {
  Table shuffled = Numbered();
  std::ranges::shuffle(shuffled, std::mt19937_64(kRows));
  Scans scans(Numbered(), shuffled);
  EXPECT_EQ(Must(scans.Finish()[kSource]).size(), kRows);
}

TEST(Canceller, ASideThatIsFarAheadDoesNotWait) {
  Scans scans(Numbered(), Numbered(), {100'000, 0});
  for (int rows = 0; rows < kRows; rows += 1000) Must(scans.Bring(kSource, 1000));
  const auto impatient = [](uint64_t) { return Cancelled(); };
  EXPECT_EQ(Outcome(scans.canceller().EndScan(kSource, impatient, {})), "ok");
}

TEST(Canceller, AKeyThatRepeatsACancelledOneBringsAllBack) {
  // In one table alone, with the same or another value; and alike in both, where both copies
  // cancel.
  for (const KeyWriter write_key : kKeyWriters) {
    for (const auto& [value, in_both] : {std::pair{0, false}, {1, false}, {0, true}, {1, true}}) {
      Table repeating = Numbered();
      repeating.insert(repeating.begin() + 15'500, {10'500, value});
      Scans scans(in_both ? repeating : Numbered(), repeating, {1 << 20, 0}, write_key);
      const auto rests = scans.Finish();
      EXPECT_GT(scans.canceller().cancelled_rows(), kRows / 2);
      for (const Role role : {kSource, kTarget}) EXPECT_EQ(Must(rests[role]), scans.WholeOf(role));
    }
  }
}

TEST(Canceller, ASideThatLeavesEarlyBringsAllBackToTheOther) {
  Scans scans(Numbered(), Numbered());
  Must(scans.Bring(kTarget, 10'000));
  Must(scans.Bring(kSource, 12'000));
  scans.canceller().Leave();
  Must(scans.Bring(kSource, kRows));
  EXPECT_GT(scans.canceller().cancelled_rows(), 5000);
  EXPECT_EQ(Must(scans.RestOf(kSource)), scans.WholeOf(kSource));
}

}  // namespace
}  // namespace reckon
