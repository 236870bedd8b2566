#include "common/compare/conflict_search.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/protocol/limits.h"
#include "common/row/format.h"

namespace reckon {
namespace {

// The values of one GetHolders, which has to fit a frame together with its framing.
constexpr size_t kMaxValueBytes = kMaxFrameBytes / 4;

class ConflictSearch {
 public:
  ConflictSearch(Sides& sides, Role follower, const Schema& schema)
      : replica_(sides[follower]), leader_(sides[Other(follower)]), schema_(schema) {
    stop_.follower = follower;
  }

  absl::StatusOr<Stop> Run(const v1::Applier& applier) && {
    *stop_.applier.mutable_applier() = applier;
    ASSIGN_OR_RETURN(const v1::Diagnosis own, AskReplica());
    if (!own.obstacle().empty()) {
      stop_.search_gap = stop_.unreadable = own.obstacle();
      return std::move(stop_);
    }
    const v1::ApplierDetail& detail = stop_.applier = own.applier();
    if (applier.acknowledged() > 0)
      stop_.applier.mutable_applier()->set_acknowledged(applier.acknowledged());
    stop_.search_gap = detail.obstacle();
    if (detail.may_have_stray_row() || detail.may_lack_row() || detail.may_lack_parent_row())
      RETURN_IF_ERROR(Search(own));
    return std::move(stop_);
  }

 private:
  absl::StatusOr<v1::Diagnosis> AskReplica() {
    v1::Diagnose question;
    question.set_applier(stop_.applier.applier().name());
    return replica_.Diagnose(std::move(question));
  }

  absl::Status Search(const v1::Diagnosis& own) {
    // From any earlier position, a row that has been applied would look stray.
    if (!stop_.applier.has_position() || !stop_.search_gap.empty()) return absl::OkStatus();
    v1::Diagnose question;
    *question.mutable_stopped_changes()->mutable_applier() = stop_.applier;
    *question.mutable_stopped_changes()->mutable_unique_keys() = own.unique_keys();
    ASSIGN_OR_RETURN(const v1::Diagnosis logged, leader_.Diagnose(std::move(question)));
    if (!logged.obstacle().empty()) {
      stop_.search_gap = stop_.unreadable = logged.obstacle();
      return absl::OkStatus();
    }
    if (!logged.gap().empty())
      stop_.search_gap = "the log does not name the row that blocks it, since " + logged.gap();
    if (logged.changes().empty()) return absl::OkStatus();
    if (std::cmp_greater(logged.changes_size(), kMaxStoppedChanges))
      return leader_.shards().front().Blame("sent too many changes");

    std::vector<StoppedChange> changes;
    for (const v1::Diagnosis::Change& change : logged.changes())
      changes.push_back(
          {change.old_key(), change.new_key(), change.is_reference(), change.begins_transaction()});
    for (int index = 0; index < own.unique_keys_size(); ++index)
      RETURN_IF_ERROR(FindHolders(own.unique_keys(index), index, logged, changes));
    RETURN_IF_ERROR(Replay(changes));
    for (const v1::Diagnosis::Change& change : logged.changes()) {
      if (stop_.conflicts.contains(change.old_key()) && !change.is_reference())
        stop_.logged_rows.try_emplace(change.old_key(), change.old_row());
    }

    // An applier that has moved may have written those rows itself.
    ASSIGN_OR_RETURN(const v1::Diagnosis later, AskReplica());
    if (!later.applier().has_position() || later.applier().position() != stop_.applier.position())
      stop_.conflicts.clear();
    return absl::OkStatus();
  }

  absl::Status Replay(std::span<const StoppedChange> changes) {
    ASSIGN_OR_RETURN(const std::set<std::string> present, FindPresent(changes));
    const auto replica_has = [&](const std::string& key) { return present.contains(key); };
    const auto doubtful = std::ranges::find_if(changes, &StoppedChange::is_elsewhere);
    stop_.conflicts = FindConflicts({changes.begin(), doubtful}, replica_has, stop_.applier);
    if (!stop_.conflicts.empty()) return absl::OkStatus();
    const Conflicts ahead = FindConflicts(changes, replica_has, stop_.applier);
    if (!ahead.empty()) {
      stop_.search_gap = fmt::format(
          "it has stopped either on the row {} or on an earlier change of another table, and the "
          "server's log says which",
          DescribeKey(schema_, ahead.begin()->first));
    }
    return absl::OkStatus();
  }

  // Adds to each change the row, if any, that holds its value of the unique key with this index.
  absl::Status FindHolders(const v1::Diagnose::UniqueKey& unique_key, int index,
                           const v1::Diagnosis& logged, std::vector<StoppedChange>& changes) {
    const bool is_within_key = std::ranges::all_of(
        unique_key.places(), [this](uint32_t place) { return place < schema_.key.size(); });
    if (!is_within_key && !(leader_.shares_values() && replica_.shares_values())) {
      stop_.search_gap =
          "a row that blocks it through a unique index is named only if both nodes set "
          "share_values";
      return absl::OkStatus();
    }
    for (int next = 0; next < logged.changes_size();) {
      v1::Diagnose question;
      *question.mutable_holders()->mutable_unique_key() = unique_key;
      std::vector<StoppedChange*> asked;
      for (size_t bytes = 0; next < logged.changes_size() && bytes < kMaxValueBytes; ++next) {
        const auto& values = logged.changes(next).unique_values();
        if (index >= values.size() || values[index].empty() || values[index].size() > kMaxKeyBytes)
          continue;
        question.mutable_holders()->add_values(values[index]);
        bytes += values[index].size();
        asked.push_back(&changes[next]);
      }
      if (asked.empty()) break;
      ASSIGN_OR_RETURN(const v1::Diagnosis answer, replica_.Diagnose(std::move(question)));
      if (!answer.obstacle().empty()) stop_.search_gap = answer.obstacle();
      for (int i = 0; i < answer.holders_size() && std::cmp_less(i, asked.size()); ++i) {
        if (!answer.holders(i).empty()) asked[i]->holders.push_back(answer.holders(i));
      }
    }
    return absl::OkStatus();
  }

  // The changes' keys under which the replica has a row.
  absl::StatusOr<std::set<std::string>> FindPresent(std::span<const StoppedChange> changes) {
    std::set<std::string> keys;
    for (const StoppedChange& change : changes) keys.insert({change.old_key, change.new_key});
    keys.erase("");
    std::vector<WantedRow> wanted;
    for (const std::string& key : keys) wanted.push_back({key});
    RETURN_IF_ERROR(replica_.AskForRows(wanted, absl::ZeroDuration()));
    for (const WantedRow& each : wanted) {
      ASSIGN_OR_RETURN(const CurrentRow row, replica_.ReadRow());
      if (row.copies == 0) keys.erase(each.key);
    }
    RETURN_IF_ERROR(replica_.EndAnswer());
    return keys;
  }

  Side& replica_;
  Side& leader_;
  const Schema& schema_;
  Stop stop_;
};

}  // namespace

absl::StatusOr<Stop> SearchForConflicts(Sides& sides, Role follower, const v1::Applier& applier,
                                        const Schema& schema) {
  return ConflictSearch(sides, follower, schema).Run(applier);
}

}  // namespace reckon
