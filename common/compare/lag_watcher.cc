#include "common/compare/lag_watcher.h"

#include <algorithm>

#include "common/protocol/limits.h"

namespace reckon {
namespace {

// The write marks of a side's shards as one. It is empty if any shard has none.
template <typename Messages>
std::string JoinMarks(const Messages& shards) {
  std::string marks;
  for (const auto& shard : shards) {
    if (shard.write_mark().empty()) return "";
    marks += shard.write_mark() + '\n';
  }
  return marks;
}

// A row's value. Empty, which sorts first, if there is no such row.
std::string BeatOf(const v1::Heartbeat& heartbeat, uint64_t row) {
  const auto found = heartbeat.beats().find(row);
  return found == heartbeat.beats().end() ? "" : found->second;
}

// The rows of `now` whose values have grown since `before`.
v1::Heartbeat NewBeats(const v1::Heartbeat& before, const v1::Heartbeat& now) {
  v1::Heartbeat grown;
  for (const auto& [row, value] : now.beats()) {
    if (value > BeatOf(before, row)) (*grown.mutable_beats())[row] = value;
  }
  return grown;
}

// It changes whenever the server applies anything.
std::string ProgressMark(const v1::Position& server) {
  return fmt::format("{} {}", server.offset(), server.write_mark());
}

// Among several appliers, one that has stopped need not be the one that a wait depends on.
std::span<const v1::Applier> IfAlone(std::span<const v1::Applier> appliers) {
  return appliers.first(appliers.size() == 1 ? 1 : 0);
}

bool ShowsErrors(const Positions& shards) {
  return std::ranges::any_of(shards, [](const v1::Position& shard) {
    return std::ranges::any_of(AppliersOf(shard), HasEverFailed);
  });
}

}  // namespace

absl::StatusOr<Positions> LagWatcher::ReadPosition(Role role, bool every_table) {
  v1::ExchangeRequest request;
  *request.mutable_position() = subject_;
  if (every_table) request.mutable_position()->set_every_table(true);
  RETURN_IF_ERROR(sides_[role]->Ask(request));
  return sides_[role]->ReadPositions();
}

absl::StatusOr<std::vector<v1::Heartbeat>> LagWatcher::ReadHeartbeats(Role role) {
  v1::ExchangeRequest request;
  request.mutable_heartbeat()->set_dataset(subject_.dataset());
  RETURN_IF_ERROR(sides_[role]->Ask(request));
  return sides_[role]->ReadHeartbeats();
}

absl::Status LagWatcher::Relate() {
  ASSIGN_OR_RETURN(Survey survey, Survey::Take([this](Role role) { return ReadPosition(role); }));
  relation_ = reckon::Relate(survey);
  positions_ = std::move(survey.second);
  return absl::OkStatus();
}

absl::StatusOr<bool> LagWatcher::Recheck() {
  const Relation known = relation_;
  RETURN_IF_ERROR(Relate());
  return IsFedAlike(std::exchange(relation_, known), known);
}

std::string LagWatcher::HeaderMark(Role role) const { return JoinMarks(sides_[role]->headers()); }

std::string LagWatcher::WriteMark(Role role) const {
  return MarksEveryWrite(positions_[role]) ? JoinMarks(positions_[role]) : "";
}

bool LagWatcher::IsQuiet() const {
  const auto is_quiet = [this](Role role) {
    return SeemsUnfed(relation_[role], positions_[role]) && !WriteMark(role).empty() &&
           WriteMark(role) == HeaderMark(role);
  };
  return !relation_.has_pushed_copy && is_quiet(kSource) && is_quiet(kTarget);
}

absl::StatusOr<bool> LagWatcher::HasSeenErrors(Role role) {
  ASSIGN_OR_RETURN(const Positions shards, ReadPosition(role));
  return ShowsErrors(shards);
}

absl::StatusOr<bool> LagWatcher::WasFaultlessLately(Role role) {
  const auto is_old = [](const v1::Header& shard) {
    return shard.revision() < kEveryTableRevision;
  };
  if (std::ranges::any_of(sides_[role]->headers(), is_old)) return false;
  const absl::Time now = clock_.now();
  if (const std::optional<bool> saw_errors = history_.SawErrorsLately(NameOf(role, 0), now))
    return !*saw_errors;
  ASSIGN_OR_RETURN(const Positions shards, ReadPosition(role, /*every_table=*/true));
  history_.NoteLook(NameOf(role, 0), ShowsErrors(shards), now);
  return !ShowsErrors(shards);
}

std::optional<std::pair<v1::Applier, ApplierHistory::Health>> LagWatcher::FindTrailingApplier(
    Role follower, const Positions& goal) {
  const Positions& leader = positions_[Other(follower)];
  if (!relation_.IsOneWay(follower) || leader.size() != 1 || positions_[follower].size() != 1)
    return std::nullopt;
  const v1::Position& own = positions_[follower].front();
  const Lead lead{goal, goal, leader};
  const std::vector<v1::Applier> appliers = AppliersOf(own, lead);
  if (appliers.size() != 1) return std::nullopt;
  const std::string& name = NameOf(follower, 0);
  const ApplierHistory::Health health = history_.Judge(name, appliers[0], clock_.now());
  if (!Shortfall(relation_[follower], own, lead).empty()) return std::pair(appliers[0], health);
  history_.NoteProgress(name, appliers[0]);
  return std::nullopt;
}

absl::Status LagWatcher::CheckWorthWaiting(const std::string& server,
                                           std::span<const v1::Applier> appliers,
                                           absl::Time deadline, const absl::Status& behind) {
  const absl::Time now = clock_.now();
  bool is_in_vain = now >= deadline;
  for (const v1::Applier& applier : appliers) {
    const ApplierHistory::Health health = history_.Judge(server, applier, now);
    if (health == ApplierHistory::Health::kStopped) return StoppedFailure(server, applier);
    if (now >= deadline) history_.NoteTimeout(server, applier);
    is_in_vain = is_in_vain || health == ApplierHistory::Health::kOutwaited;
  }
  return is_in_vain ? behind : absl::OkStatus();
}

absl::Status LagWatcher::AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile) {
  ASSIGN_OR_RETURN(const Positions goal, ReadPosition(Other(follower)));
  return Await(follower, goal, goal, deadline, meanwhile).status();
}

absl::StatusOr<bool> LagWatcher::AwaitOffset(uint64_t offset, absl::Time deadline,
                                             Meanwhile meanwhile) {
  const Positions goal = {EndingAt(positions_[kSource].front(), offset)};
  ASSIGN_OR_RETURN(const Positions target,
                   Await(kTarget, goal, positions_[kSource], deadline, meanwhile));
  return CanGoBackTo(target.front(), offset);
}

absl::StatusOr<Positions> LagWatcher::Await(Role follower, const Positions& goal, Positions before,
                                            absl::Time deadline, Meanwhile meanwhile) {
  const absl::Duration patience = deadline - clock_.now();
  while (true) {
    ASSIGN_OR_RETURN(Positions shards, ReadPosition(follower));
    ASSIGN_OR_RETURN(Positions after, ReadPosition(Other(follower)));
    const Lead lead{goal, before, after};
    bool has_arrived = true;
    for (size_t shard = 0; shard < shards.size(); ++shard) {
      const std::string& name = NameOf(follower, shard);
      const std::string shortfall = Shortfall(relation_[follower], shards[shard], lead);
      const std::vector<v1::Applier> appliers = AppliersOf(shards[shard], lead);
      if (shortfall.empty()) {
        for (const v1::Applier& applier : appliers) history_.NoteProgress(name, applier);
        continue;
      }
      has_arrived = false;
      const absl::Status behind = Fail(
          Reason::kReplicaBehind, "{} did not catch up by the timeout: it {}", name, shortfall);
      RETURN_IF_ERROR(CheckWorthWaiting(name, IfAlone(appliers), deadline, behind));
      // The time that other tables have waited for it in vain counts too.
      if (appliers.empty() &&
          history_.MeasureStandstill(name, ProgressMark(shards[shard]), clock_.now()) > patience)
        return behind;
    }
    if (has_arrived) return shards;
    RETURN_IF_ERROR(meanwhile());
    before = std::move(after);
  }
}

absl::Status LagWatcher::AwaitHeartbeat(Role follower, bool may_lead, absl::Time deadline,
                                        Meanwhile meanwhile) {
  const Role leader = Other(follower);
  ASSIGN_OR_RETURN(const auto start, ReadHeartbeats(leader));
  if (start.size() > 1)
    return Fail(Reason::kBadInput, "one heartbeat cannot stand for several shards; use wait_cmd");
  // These were committed after the call began, so all that was visible then goes before them.
  v1::Heartbeat goal;
  while (goal.beats().empty()) {
    if (clock_.now() >= deadline) {
      return Fail(Reason::kLagUnknown,
                  "the heartbeat on {} did not grow by the timeout; is it still being written?",
                  NameOf(leader, 0));
    }
    RETURN_IF_ERROR(meanwhile());
    ASSIGN_OR_RETURN(const auto now, ReadHeartbeats(leader));
    goal = NewBeats(start.front(), now.front());
  }
  while (true) {
    ASSIGN_OR_RETURN(const auto shards, ReadHeartbeats(follower));
    ASSIGN_OR_RETURN(const auto latest, ReadHeartbeats(leader));
    bool is_ahead = false;
    const auto behind = std::ranges::find_if_not(shards, [&](const v1::Heartbeat& shard) {
      return std::ranges::any_of(goal.beats(), [&](const auto& beat) {
        const std::string value = BeatOf(shard, beat.first);
        is_ahead = !may_lead && value > BeatOf(latest.front(), beat.first);
        return value >= beat.second && !is_ahead;
      });
    });
    if (behind == shards.end()) return absl::OkStatus();
    const std::string& name = NameOf(follower, behind - shards.begin());
    if (clock_.now() >= deadline && is_ahead) {
      return Fail(
          Reason::kLagUnknown,
          "the heartbeat on {} is ahead of the one on {}; are the sides swapped, or do they "
          "keep it in different time zones?",
          name, NameOf(leader, 0));
    }
    ASSIGN_OR_RETURN(const Positions positions, ReadPosition(follower));
    const Positions& lead = positions_[leader];
    const std::vector<v1::Applier> appliers =
        AppliersOf(positions[behind - shards.begin()], {lead, lead, lead});
    RETURN_IF_ERROR(CheckWorthWaiting(
        name, IfAlone(appliers), deadline,
        Fail(Reason::kReplicaBehind, "the heartbeat had not reached {} by the timeout", name)));
    RETURN_IF_ERROR(meanwhile());
  }
}

absl::Status LagWatcher::AwaitMoving(absl::Time deadline, Meanwhile meanwhile) {
  for (const Role role : {kTarget, kSource}) {
    Positions shards = positions_[role];
    for (size_t shard = 0; shard < shards.size(); ++shard) {
      const std::string& name = NameOf(role, shard);
      const auto is_undecided = [&](const v1::Applier& applier) {
        return history_.Judge(name, applier, clock_.now()) == ApplierHistory::Health::kUndecided;
      };
      while (true) {
        const std::string hindrance = InflowOf(shards[shard]).hindrance;
        const std::vector<v1::Applier> appliers = AppliersOf(shards[shard]);
        const absl::Status stalled =
            hindrance.empty()
                ? absl::OkStatus()
                : Fail(Reason::kReplicaBehind,
                       "at the timeout, {} {}; to compare all the same, give --settle", name,
                       hindrance);
        RETURN_IF_ERROR(CheckWorthWaiting(name, appliers, deadline, stalled));
        // A worker that keeps failing is running for a moment after each restart.
        if (stalled.ok() &&
            (clock_.now() >= deadline || std::ranges::none_of(appliers, is_undecided)))
          break;
        RETURN_IF_ERROR(meanwhile());
        ASSIGN_OR_RETURN(shards, ReadPosition(role));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon
