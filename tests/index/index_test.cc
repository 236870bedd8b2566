#include <algorithm>
#include <map>
#include <set>

#include "common/index/scan_index.h"
#include "common/index/sorter.h"
#include "common/row/value.h"
#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Rows = std::vector<std::pair<Element, std::string>>;

std::string TextKey(const std::string& text) {
  return Written([&](ByteWriter& out) { WriteText(text, out); });
}

absl::StatusOr<std::shared_ptr<const ScanIndex>> Build(const Rows& rows, PagePool& pool,
                                                       bool keyed = true) {
  const Schema schema{{{"k", {}}}, keyed ? std::vector<size_t>{0} : std::vector<size_t>{}};
  std::map<std::string, Token, std::less<>> tokens;
  for (const auto& [element, key] : rows) tokens[key] = element.token;
  BucketSorter scanned(pool, schema, Hasher(Seed{}, HashAlgorithm::kXxh3),
                       [tokens](std::string_view key) { return tokens.find(key)->second; });
  RETURN_IF_ERROR(scanned.Add(Written([&](ByteWriter& out) {
    for (const auto& [element, key] : rows) WriteEntryBody({element, key}, out);
  })));
  return ScanIndex::Build(scanned, pool, {});
}

auto CollectInto(Rows& rows) {
  return [&rows](std::span<const Entry> entries) {
    for (const Entry& entry : entries) rows.emplace_back(entry.element, entry.key);
    return absl::OkStatus();
  };
}

// Crowded into few buckets, and some onto few tokens, so that small inputs fill pages and blocks.
Rows CrowdedRows(size_t count, uint64_t seed) {
  Rows rows;
  for (Element element : RandomElements(count, seed)) {
    element.token = rows.size() % 5 == 0 ? element.token % 3 : element.token >> 9;
    rows.emplace_back(element, TextKey(std::to_string(rows.size())));
  }
  return rows;
}

RC_GTEST_PROP(ScanIndex, ReadsBackInOrderUnderAnyBudget, (uint64_t seed)) {
  const TemporaryFolder folder;
  PagePool pool(*rc::gen::element(0, 20'000, 1'000'000), folder.path());
  Rows rows = CrowdedRows(*rc::gen::element(0, 1, 2, 300, 6000), seed);
  const auto index = Must(Build(rows, pool));
  std::ranges::sort(rows);
  RC_ASSERT(index->tree().digest().count == rows.size());

  Rows all;
  Must(index->Read({}, CollectInto(all)));
  RC_ASSERT(all == rows);

  std::set<Token> tokens = {1, ~Token{0}};
  for (size_t i = 0; i < rows.size(); i += 7) tokens.insert(rows[i].first.token + i % 2);
  Rows found;
  Must(index->Find(std::vector(tokens.begin(), tokens.end()), CollectInto(found)));
  std::erase_if(all, [&](const auto& row) { return !tokens.contains(row.first.token); });
  RC_ASSERT(found == all);

  const TokenRange range{2, Token{1} << 54};
  Rows within;
  Must(index->Read(range, CollectInto(within)));
  std::erase_if(rows, [&](const auto& row) {
    return row.first.token < range.first || row.first.token > range.last;
  });
  RC_ASSERT(within == rows);
}

// Enough rows for two threads.
TEST(ScanIndex, SortsOnSeveralThreadsAsOnOne) {
  const TemporaryFolder folder;
  PagePool pool(8'000'000, folder.path());
  const Hasher hasher(Seed{}, HashAlgorithm::kXxh3);
  ByteWriter records;
  for (uint64_t row = 0; row < 500'000; ++row)
    WriteEntryBody({{0, {row, 1}}, BytesOf(row)}, records);
  const auto filled = [&] {
    auto sorter = std::make_unique<BucketSorter>(pool, Schema{{{"k", {}}}, {0}}, hasher);
    Must(sorter->Add(records.view()));
    return sorter;
  };
  const auto index = Must(ScanIndex::Build(*filled(), pool, {}));
  Must(filled()->Drain([&](uint32_t bucket, std::span<const Entry> entries) {
    Sha256 hash;
    Digest digest;
    for (const Entry& entry : entries) {
      hash.Add(BytesOf(entry.element));
      digest += Digest::Of(entry.element);
    }
    EXPECT_EQ(Must(index->StrongHash(bucket)), hash.Finish());
    EXPECT_EQ(index->tree().DigestOf(BucketPrefix(bucket)), digest);
    return absl::OkStatus();
  }));
}

TEST(ScanIndex, SpillsPastItsBudgetAndLeavesNoFile) {
  const TemporaryFolder folder;
  PagePool pool(100'000, folder.path());
  const auto index = Must(Build(CrowdedRows(30'000, 1), pool));
  EXPECT_GT(pool.peak_spilled_bytes(), 400'000);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(ScanIndex, SaysWhereItCouldNotSpill) {
  PagePool pool(0, "/no/such/folder");
  EXPECT_THAT(Outcome(Build(CrowdedRows(2000, 1), pool)),
              HasSubstr("disk_error: cannot create a temporary file in /no/such/folder"));
}

TEST(ScanIndex, NamesAKeyThatRepeats) {
  PagePool pool(1'000'000, "");
  const Rows rows = {
      {{5, {1, 1}}, TextKey("a")}, {{5, {2, 2}}, TextKey("b")}, {{5, {3, 3}}, TextKey("a")}};
  EXPECT_EQ(Outcome(Build(rows, pool)),
            "duplicate_key: the key is not unique: several rows have (k=\"a\")");
}

TEST(ScanIndex, CountsCopiesThatOutgrowALoadingStep) {
  PagePool pool(100'000'000, "");
  Rows rows(500'000, {{5, {}}, TextKey("same")});
  rows.push_back({{6, {}}, TextKey("other")});
  const auto index = Must(Build(rows, pool, /*keyed=*/false));
  std::vector<uint64_t> copies;
  Must(index->Read({}, [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) copies.push_back(entry.copies);
    return absl::OkStatus();
  }));
  EXPECT_THAT(copies, ElementsAre(500'000, 1));
  EXPECT_EQ(index->rows(), 500'001);
}

RC_GTEST_PROP(Sorter, MergesItsRuns, (const std::set<std::string>& keys, uint64_t seed)) {
  const TemporaryFolder folder;
  PagePool pool(0, folder.path());
  Sorter sorter(pool, /*run_bytes=*/100'000);
  std::mt19937_64 random(seed);
  std::vector<std::pair<std::string, std::string>> items;
  for (const std::string& key : keys) {
    // A shared start defeats the sorter's prefixes, and long records span pages.
    items.emplace_back(std::string(seed % 20, 'p') + key,
                       key + std::string(random() % 70'000, 'r'));
  }
  auto shuffled = items;
  std::ranges::shuffle(shuffled, random);
  for (const auto& [key, record] : shuffled) Must(sorter.Add(key, record));
  size_t next = 0;
  Must(sorter.Drain([&](std::string_view record) {
    RC_ASSERT(items.at(next++).second == record);
    return absl::OkStatus();
  }));
  RC_ASSERT(next == items.size());
}

}  // namespace
}  // namespace reckon
