#include "common/compare/conflicts.h"

#include <algorithm>
#include <set>

#include "tests/support/property.h"
#include "tests/support/testing.h"

namespace reckon {
namespace {

using Remedy = BlockingRow::Remedy;

StoppedChange Insert(const std::string& key, std::vector<std::string> holders = {}) {
  return {.new_key = key, .holders = std::move(holders)};
}
StoppedChange Update(const std::string& from, const std::string& to) { return {from, to}; }
StoppedChange Delete(const std::string& key) { return {.old_key = key}; }
StoppedChange First(StoppedChange change) {
  change.begins_transaction = true;
  return change;
}

// It passes over the changes of rows that it lacks.
v1::ApplierDetail Lenient() {
  v1::ApplierDetail applier;
  applier.set_may_have_stray_row(true);
  return applier;
}

v1::ApplierDetail Strict() {
  v1::ApplierDetail applier = Lenient();
  applier.set_may_lack_row(true);
  return applier;
}

Conflicts Replay(const std::vector<StoppedChange>& changes, const std::set<std::string>& rows,
                 const v1::ApplierDetail& applier = Strict()) {
  return FindConflicts(
      changes, [&](const std::string& key) { return rows.contains(key); }, applier);
}

TEST(Conflicts, ARowIsStrayWhereAChangePutsItsOwn) {
  EXPECT_EQ(Replay({Insert("a"), Insert("b")}, {"b"}), (Conflicts{{"b", Conflict::kStray}}));
  EXPECT_EQ(Replay({Update("a", "b")}, {"a", "b"}), (Conflicts{{"b", Conflict::kStray}}));
}

TEST(Conflicts, EarlierChangesOfTheTransactionCount) {
  EXPECT_EQ(Replay({Delete("a"), Insert("a")}, {"a"}), Conflicts());
  EXPECT_EQ(Replay({Insert("a"), Update("a", "b"), Delete("b")}, {}), Conflicts());
  EXPECT_EQ(Replay({Update("a", "a"), Insert("b", {"a"})}, {"a"}), Conflicts());
}

TEST(Conflicts, AHolderOfAUniqueValueIsAnotherRowThanTheOneWritten) {
  EXPECT_EQ(Replay({Insert("a", {"z"})}, {"z"}), (Conflicts{{"z", Conflict::kHoldsValue}}));
  EXPECT_EQ(Replay({Insert("a", {"a"})}, {"a"}), (Conflicts{{"a", Conflict::kStray}}));
  EXPECT_EQ(Replay({{.old_key = "a", .new_key = "b", .holders = {"a"}}}, {"a"}), Conflicts());
}

TEST(Conflicts, AMissingRowBlocksOnlyAnApplierThatStopsOnIt) {
  const std::vector changes = {Update("a", "b"), Delete("c")};
  EXPECT_EQ(Replay(changes, {}), (Conflicts{{"a", Conflict::kMissing}, {"c", Conflict::kMissing}}));
  EXPECT_EQ(Replay(changes, {"b"}, Lenient()), Conflicts());
}

TEST(Conflicts, AReferenceNeedsItsParent) {
  v1::ApplierDetail applier;
  applier.set_may_lack_parent_row(true);
  const StoppedChange reference{.old_key = "p", .is_reference = true};
  EXPECT_EQ(Replay({reference}, {}, applier), (Conflicts{{"p", Conflict::kMissing}}));
  EXPECT_EQ(Replay({Insert("p"), reference}, {}, applier), Conflicts());
}

TEST(Conflicts, TheReplayGoesPastOnlyTransactionsThatWriteNothing) {
  const std::vector changes = {First(Delete("a")), First(Insert("b")), First(Insert("c"))};
  EXPECT_EQ(Replay(changes, {"b", "c"}, Lenient()), (Conflicts{{"b", Conflict::kStray}}));
  EXPECT_EQ(Replay(changes, {"a", "b", "c"}, Lenient()), Conflicts());
}

// Applies the changes as a strict applier does. Returns false where it would stop.
bool Applies(const std::vector<StoppedChange>& changes, std::set<std::string> rows) {
  return std::ranges::all_of(changes, [&](const StoppedChange& change) {
    return (change.old_key.empty() || rows.erase(change.old_key) > 0) &&
           (change.new_key.empty() || rows.insert(change.new_key).second);
  });
}

RC_GTEST_PROP(Conflicts, MendingExactlyThoseRowsLetsTheTransactionThrough, ()) {
  const auto key = rc::gen::map(rc::gen::inRange(0, 6), [](int n) { return std::to_string(n); });
  const auto keys = rc::gen::map(
      rc::gen::container<std::vector<std::string>>(4, key),
      [](const auto& drawn) { return std::set<std::string>(drawn.begin(), drawn.end()); });
  const std::set<std::string> source = *keys;
  std::vector<StoppedChange> changes;
  for (int tries = 0; tries < 12; ++tries) {
    changes.push_back(*rc::gen::element(Insert(*key), Delete(*key), Update(*key, *key)));
    if (!Applies(changes, source)) changes.pop_back();
  }
  std::set<std::string> replica = *keys;
  const Conflicts conflicts = Replay(changes, replica);
  RC_ASSERT(conflicts.empty() == Applies(changes, replica));
  for (const auto& [row, conflict] : conflicts) {
    RC_ASSERT(source.contains(row) == (conflict == Conflict::kMissing));
    if (replica.erase(row) == 0) replica.insert(row);
  }
  RC_ASSERT(Applies(changes, replica));
}

TEST(Fate, FollowsTheRowUntilItsOldValuesNoLongerMatter) {
  const Fate updated = AfterChange(Fate::kUntouched, {});
  EXPECT_EQ(AfterCreation(updated), Fate::kUpdated);
  EXPECT_EQ(AfterChange(updated, {.leaves_key = true, .replaces = true}), Fate::kReplaced);
  EXPECT_EQ(AfterChange(updated, {.leaves_key = true}), Fate::kDependent);
  EXPECT_EQ(AfterChange(updated, {.replaces = true, .edits_in_place = true}), Fate::kDependent);
  EXPECT_EQ(AfterChange(Fate::kReplaced, {.edits_in_place = true}), Fate::kReplaced);
  EXPECT_EQ(AfterChange(AfterCreation(Fate::kUntouched), {.replaces = true}), Fate::kCreated);
}

RowFacts Known(Fate fate, bool leader_has_it = true) {
  return {
      .fate = fate, .knows_all_changes = true, .is_steady = true, .leader_has_it = leader_has_it};
}

TEST(JudgeByLog, OnlyARowThatNothingMayBeWritingHasDrifted) {
  EXPECT_EQ(JudgeByLog(Known(Fate::kUntouched)), LogVerdict::kDrifted);
  for (const Fate fate : {Fate::kCreated, Fate::kUpdated, Fate::kReplaced, Fate::kDependent})
    EXPECT_EQ(JudgeByLog(Known(fate)), LogVerdict::kLags);
  EXPECT_EQ(JudgeByLog({.is_steady = true}), LogVerdict::kUnsettled);
  EXPECT_EQ(JudgeByLog({.knows_all_changes = true}), LogVerdict::kUnsettled);
  EXPECT_EQ(JudgeByLog({.sides_agree = true}), LogVerdict::kAgrees);
}

Remedy RemedyFor(Conflict conflict, const RowFacts& row) {
  const BlockingRow blocking = Prescribe("k", conflict, row);
  EXPECT_EQ(blocking.doubt.empty(), blocking.remedy != Remedy::kNone);
  return blocking.remedy;
}

TEST(Prescribe, AStrayRowCanGoWhateverFollows) {
  EXPECT_EQ(RemedyFor(Conflict::kStray, {}), Remedy::kRemove);
}

TEST(Prescribe, AMissingRowIsSuppliedOnlyIfItEndsUpRight) {
  EXPECT_EQ(RemedyFor(Conflict::kMissing, Known(Fate::kUpdated)), Remedy::kCopy);
  EXPECT_EQ(RemedyFor(Conflict::kMissing, Known(Fate::kReplaced, false)), Remedy::kPlaceholder);
  EXPECT_EQ(RemedyFor(Conflict::kMissing, Known(Fate::kUpdated, false)), Remedy::kNone);
  EXPECT_EQ(RemedyFor(Conflict::kMissing, Known(Fate::kDependent)), Remedy::kNone);
  RowFacts cut_short = Known(Fate::kUpdated);
  cut_short.knows_all_changes = false;
  EXPECT_EQ(RemedyFor(Conflict::kMissing, cut_short), Remedy::kNone);
}

TEST(Prescribe, AHolderIsPutBackToWhatTheSourceHadAtTheAppliersPosition) {
  EXPECT_EQ(RemedyFor(Conflict::kHoldsValue, Known(Fate::kUntouched, false)), Remedy::kRemove);
  EXPECT_EQ(RemedyFor(Conflict::kHoldsValue, Known(Fate::kCreated)), Remedy::kRemove);
  EXPECT_EQ(RemedyFor(Conflict::kHoldsValue, Known(Fate::kUntouched)), Remedy::kCopy);
  EXPECT_EQ(RemedyFor(Conflict::kHoldsValue, Known(Fate::kReplaced, false)), Remedy::kNone);
  RowFacts alike = Known(Fate::kUntouched);
  alike.sides_agree = true;
  EXPECT_EQ(RemedyFor(Conflict::kHoldsValue, alike), Remedy::kNone);
}

}  // namespace
}  // namespace reckon
