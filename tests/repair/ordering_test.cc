#include "common/repair/ordering.h"

#include <array>
#include <map>
#include <set>

#include "common/repair/shelved_writes.h"
#include "tests/repair/model_table.h"
#include "tests/support/property.h"

namespace reckon::repair {
namespace {

// Two tables of (id, code, own, other, note), in which `code` is unique, `own` refers to a row of
// the same table, and `other` to a row of the other one.
enum Place { kId, kCode, kOwn, kOther, kNote };
using Contents = std::array<std::map<int64_t, Numbers>, 2>;

class Schemas {
 public:
  explicit Schemas(bool code_is_nullable) {
    for (const char* name : {"a", "b"})
      tables_.push_back(TableOfNumbers(name, {"id", "code", "own", "other", "note"}));
    for (const size_t i : {0, 1}) {
      tables_[i].writable.unique.insert({kCode});
      tables_[i].writable.columns[kCode].nullable = code_is_nullable;
      AddReference(tables_[i], kOwn, tables_[i]);
      AddReference(tables_[i], kOther, tables_[1 - i]);
    }
  }

  size_t IndexOf(const RowWrite& write) const { return write.table - tables_.data(); }

  // One write for each row that differs.
  std::vector<RowWrite> WritesBetween(const Contents& from, const Contents& to) const {
    std::vector<RowWrite> writes;
    for (const size_t i : {0, 1}) {
      std::map<int64_t, RowWrite> by_id;
      for (const auto& [id, row] : from[i]) by_id[id] = {.before = Encode(row), .copies = 1};
      for (const auto& [id, row] : to[i]) by_id[id].after = Encode(row);
      for (auto& [id, write] : by_id) {
        write.table = &tables_[i];
        if (write.before != write.after) writes.push_back(write);
      }
    }
    return writes;
  }

  // What a database that checks after every statement would object to, or "".
  std::string Violation(const Contents& contents) const {
    for (const size_t i : {0, 1}) {
      std::set<int64_t> codes;
      for (const auto& [id, row] : contents[i]) {
        if (!row[kCode] && !tables_[i].writable.columns[kCode].nullable) return "a NULL code";
        if (row[kCode] && !codes.insert(*row[kCode]).second) return "a duplicate code";
        if (row[kOwn] && !contents[i].contains(*row[kOwn])) return "no parent in its own table";
        if (row[kOther] && !contents[1 - i].contains(*row[kOther])) return "no parent in the other";
      }
    }
    return "";
  }

  // Runs the groups as such a database would. Returns the first objection, or "".
  std::string Run(std::span<const WriteGroup> groups, Contents& contents) const {
    for (const WriteGroup& group : groups) {
      for (const RowWrite& step : group.is_cycle() ? group.steps : std::vector{*group.writes[0]}) {
        auto& rows = contents[IndexOf(step)];
        const int64_t id = *Decode(step.before.empty() ? step.after : step.before)[kId];
        if ((rows.contains(id) ? Encode(rows[id]) : "") != step.before) return "a stale row";
        rows.erase(id);
        if (!step.after.empty()) rows[id] = Decode(step.after);
        if (std::string violation = Violation(contents); !violation.empty()) return violation;
      }
    }
    return "";
  }

 private:
  std::vector<TargetTable> tables_;
};

// Few ids and codes, so that two draws collide in many ways.
Contents DrawContents(std::mt19937_64& random, int64_t ids, bool with_references) {
  Contents contents;
  for (auto& rows : contents) {
    std::vector<int64_t> codes(ids + 1);
    std::iota(codes.begin(), codes.end(), 0);
    std::ranges::shuffle(codes, random);
    for (int64_t id = 0; id < ids; ++id) {
      if (random() % 4 > 0) rows[id] = {id, codes[id], {}, {}};
    }
  }
  const auto draw_parent = [&](size_t table) -> std::optional<int64_t> {
    const auto id = static_cast<int64_t>(random() % ids);
    return with_references && contents[table].contains(id) ? std::optional(id) : std::nullopt;
  };
  for (const size_t i : {0, 1}) {
    for (auto& [id, row] : contents[i])
      row = {id, row[kCode], draw_parent(i), draw_parent(1 - i),
             static_cast<int64_t>(random() % 2)};
  }
  return contents;
}

RC_GTEST_PROP(OrderWrites, BreaksNoConstraintAtAnyStep,
              (uint64_t seed, bool code_is_nullable, bool with_references)) {
  const int64_t ids = *rc::gen::inRange(1, 9);
  std::mt19937_64 random(seed);
  const Schemas schemas(code_is_nullable);
  Contents target = DrawContents(random, ids, with_references);
  const Contents source = DrawContents(random, ids, with_references);
  std::vector<RowWrite> writes = schemas.WritesBetween(target, source);
  std::ranges::shuffle(writes, random);

  const std::vector<WriteGroup> groups = OrderWrites(writes);
  std::multiset<const RowWrite*> grouped;
  for (const WriteGroup& group : groups) grouped.insert(group.writes.begin(), group.writes.end());
  RC_ASSERT(grouped.size() == writes.size());
  for (const RowWrite& write : writes) RC_ASSERT(grouped.count(&write) == 1U);

  // Each group may be committed alone, so none may leave an interim value behind.
  for (const WriteGroup& group : groups) {
    RC_ASSERT(schemas.Run({&group, 1}, target) == "");
    for (const RowWrite* write : group.writes) {
      if (write->after.empty()) continue;
      const Numbers row = Decode(write->after);
      RC_ASSERT(Encode(target[schemas.IndexOf(*write)].at(*row[kId])) == write->after);
    }
  }
  RC_ASSERT(schemas.WritesBetween(target, source).empty());
}

RC_GTEST_PROP(ShelvedWrites, ComeBackWholeAndInOrder, (uint64_t seed, bool code_is_nullable)) {
  const int64_t ids = *rc::gen::inRange(1, 9);
  std::mt19937_64 random(seed);
  const Schemas schemas(code_is_nullable);
  Contents target = DrawContents(random, ids, /*with_references=*/true);
  const Contents source = DrawContents(random, ids, /*with_references=*/true);
  PagePool pool(/*memory_bytes=*/1 << 20, "");
  Shelf shelf(pool, /*own_bytes=*/random() % 100);
  Finding finding;
  std::vector<RowWrite> writes;
  for (RowWrite& write : schemas.WritesBetween(target, source)) {
    write.finding = &finding;
    Must(AddShelved(write, shelf, writes));
    for (const std::string& row : {writes.back().before, writes.back().after}) {
      if (!row.empty()) RC_ASSERT(!IsNumber(SplitValues(row)[kNote].tag));
    }
  }

  WholeGroups whole;
  for (const WriteGroup& group : OrderWrites(writes)) Must(whole.Add(group));
  for (const WriteGroup* group : whole.list()) RC_ASSERT(schemas.Run({group, 1}, target) == "");
  RC_ASSERT(target == source);
}

// Rows of the first table that have these codes, and refer to nothing.
Contents WithCodes(const std::vector<int64_t>& codes) {
  Contents contents;
  for (int64_t id = 0; const int64_t code : codes) {
    contents[0][id] = {id, code, {}, {}, {}};
    ++id;
  }
  return contents;
}

TEST(OrderWrites, TheModelRefusesASwapThatIsWrittenPlainly) {
  const Schemas schemas(/*code_is_nullable=*/false);
  Contents target = WithCodes({1, 2});
  const std::vector<RowWrite> writes = schemas.WritesBetween(target, WithCodes({2, 1}));
  const std::vector<WriteGroup> plain = {{{writes.data()}}, {{&writes[1]}}};
  EXPECT_EQ(schemas.Run(plain, target), "a duplicate code");
}

TEST(OrderWrites, GroupsOnlyTheRowsOfACycle) {
  const Schemas schemas(/*code_is_nullable=*/false);
  const std::vector<RowWrite> writes =
      schemas.WritesBetween(WithCodes({1, 2, 3, 4}), WithCodes({2, 1, 4, 5}));
  std::multiset<size_t> sizes;
  for (const WriteGroup& group : OrderWrites(writes)) sizes.insert(group.writes.size());
  EXPECT_THAT(sizes, ElementsAre(1, 1, 2));
}

TEST(OrderWrites, RunsALongChainFromItsFreeEnd) {
  std::vector<int64_t> codes(2001);
  std::iota(codes.begin(), codes.end(), 0);
  const Schemas schemas(/*code_is_nullable=*/false);
  const std::vector<RowWrite> writes = schemas.WritesBetween(
      WithCodes({codes.begin(), codes.end() - 1}), WithCodes({codes.begin() + 1, codes.end()}));
  const std::vector<WriteGroup> groups = OrderWrites(writes);
  ASSERT_EQ(groups.size(), writes.size());
  for (size_t i = 0; i < groups.size(); ++i)
    ASSERT_EQ(groups[i].writes[0], &writes[writes.size() - 1 - i]);
}

}  // namespace
}  // namespace reckon::repair
