#include "common/compare/conflicts.h"

#include <utility>

namespace reckon {
namespace {

using Remedy = BlockingRow::Remedy;

BlockingRow Doubt(const char* why) { return {.doubt = why}; }

BlockingRow PrescribeForHolder(const RowFacts& row) {
  if (row.fate == Fate::kCreated) return {.remedy = Remedy::kRemove};
  if (row.fate != Fate::kUntouched)
    return Doubt("later changes build on values of this row that the source no longer shows");
  if (!row.leader_has_it) return {.remedy = Remedy::kRemove};
  if (row.sides_agree)
    return Doubt("the source has the same row, so only the replica has this unique index");
  return {.remedy = Remedy::kCopy};
}

BlockingRow PrescribeForMissing(const RowFacts& row) {
  if (row.fate == Fate::kDependent)
    return Doubt("later changes build on values of this row that the source no longer shows");
  if (row.fate == Fate::kCreated)
    return Doubt("the source did not have this row either when it made the change");
  // The logged row is the true one, and unlike the source's it does not keep changing.
  if (row.fate == Fate::kReplaced && (!row.leader_has_it || !row.logged_row.empty()))
    return {.remedy = Remedy::kPlaceholder, .logged_row = std::string(row.logged_row)};
  if (row.leader_has_it) return {.remedy = Remedy::kCopy};
  return Doubt("the source no longer has this row, and its log does not show the deletion");
}

}  // namespace

Conflicts FindConflicts(std::span<const StoppedChange> changes,
                        absl::FunctionRef<bool(const std::string& key)> replica_has,
                        const v1::ApplierDetail& applier) {
  Conflicts conflicts;
  // The keys that the replay has written, and whether each now has a row. Such a row is as it was
  // on the source, and so collides with nothing.
  std::map<std::string_view, bool> written;
  for (const StoppedChange& change : changes) {
    if (change.begins_transaction && !written.empty()) break;
    const std::string& old_key = change.old_key;
    const auto earlier = written.find(old_key);
    if (!old_key.empty() && !(earlier != written.end() ? earlier->second : replica_has(old_key))) {
      // An applier that does not stop on a missing row passes over the change.
      if (!(change.is_reference ? applier.may_lack_parent_row() : applier.may_lack_row())) continue;
      if (earlier == written.end()) conflicts.emplace(old_key, Conflict::kMissing);
    }
    if (change.is_reference) continue;
    if (!old_key.empty()) written[old_key] = false;
    if (change.new_key.empty()) continue;
    const bool may_collide = applier.may_have_stray_row();
    if (may_collide && !written.contains(change.new_key) && replica_has(change.new_key))
      conflicts.emplace(change.new_key, Conflict::kStray);
    written[change.new_key] = true;
    for (const std::string& holder : change.holders) {
      if (may_collide && !written.contains(holder))
        conflicts.emplace(holder, Conflict::kHoldsValue);
    }
  }
  return conflicts;
}

LogVerdict JudgeByLog(const RowFacts& row) {
  if (row.sides_agree) return LogVerdict::kAgrees;
  if (!row.knows_all_changes) return LogVerdict::kUnsettled;
  if (row.fate != Fate::kUntouched) return LogVerdict::kLags;
  return row.is_steady ? LogVerdict::kDrifted : LogVerdict::kUnsettled;
}

BlockingRow Prescribe(std::string key, Conflict conflict, const RowFacts& row) {
  // The source had no row under this key at the applier's position, whatever came later.
  BlockingRow blocking{.remedy = Remedy::kRemove};
  if (conflict != Conflict::kStray) {
    blocking = conflict == Conflict::kMissing ? PrescribeForMissing(row) : PrescribeForHolder(row);
    if (!row.is_steady)
      blocking = Doubt("a transaction that is still open may have written the row");
    if (!row.knows_all_changes)
      blocking = Doubt("the log does not show all that becomes of the row");
  }
  blocking.key = std::move(key);
  return blocking;
}

}  // namespace reckon
