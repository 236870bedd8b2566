#include "common/compare/lag_watcher.h"

#include <algorithm>

namespace reckon {
namespace {

// Empty if any of them is.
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

}  // namespace

absl::StatusOr<Positions> LagWatcher::ReadPosition(Role role) {
  v1::ExchangeRequest request;
  *request.mutable_position() = subject_;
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

// A standby's mark misses some of the commits that it replays.
std::string LagWatcher::WriteMark(Role role) const {
  const bool is_standby = std::ranges::any_of(positions_[role], &v1::Position::standby);
  return is_standby ? "" : JoinMarks(positions_[role]);
}

bool LagWatcher::IsQuiet() const {
  const auto is_quiet = [this](Role role) {
    const Inflow& inflow = relation_[role];
    const bool is_unfed = inflow.from == Inflow::From::kNothing ||
                          (inflow.from == Inflow::From::kHidden && !inflow.may_lag() &&
                           std::ranges::none_of(positions_[role], &v1::Position::applier_runs));
    return is_unfed && !WriteMark(role).empty() && WriteMark(role) == HeaderMark(role);
  };
  return !relation_.has_pushed_copy && is_quiet(kSource) && is_quiet(kTarget);
}

absl::Status LagWatcher::AwaitPosition(Role follower, absl::Time deadline, Meanwhile meanwhile) {
  ASSIGN_OR_RETURN(const Positions goal, ReadPosition(Other(follower)));
  return Await(follower, goal, goal, deadline, meanwhile).status();
}

absl::StatusOr<bool> LagWatcher::AwaitOffset(uint64_t offset, absl::Time deadline,
                                             Meanwhile meanwhile) {
  Positions goal = positions_[kSource];
  goal.front().set_offset(offset);
  ASSIGN_OR_RETURN(const Positions target,
                   Await(kTarget, goal, positions_[kSource], deadline, meanwhile));
  return CanGoBackTo(target.front(), offset);
}

absl::StatusOr<Positions> LagWatcher::Await(Role follower, const Positions& goal, Positions before,
                                            absl::Time deadline, Meanwhile meanwhile) {
  while (true) {
    ASSIGN_OR_RETURN(Positions shards, ReadPosition(follower));
    ASSIGN_OR_RETURN(Positions after, ReadPosition(Other(follower)));
    absl::Status behind;
    for (size_t shard = 0; shard < shards.size() && behind.ok(); ++shard) {
      const std::string shortfall =
          Shortfall(relation_[follower], shards[shard], {goal, before, after});
      if (!shortfall.empty()) {
        behind = Fail(Reason::kReplicaBehind, "{} did not catch up by the timeout: it {}",
                      NameOf(follower, shard), shortfall);
      }
    }
    if (behind.ok()) return shards;
    if (clock_.now() >= deadline) return behind;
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
    if (clock_.now() >= deadline)
      return Fail(Reason::kReplicaBehind, "the heartbeat had not reached {} by the timeout", name);
    RETURN_IF_ERROR(meanwhile());
  }
}

absl::Status LagWatcher::AwaitMoving(absl::Time deadline, Meanwhile meanwhile) {
  for (const Role role : {kTarget, kSource}) {
    Positions shards = positions_[role];
    for (size_t shard = 0; shard < shards.size(); ++shard) {
      for (std::string hindrance; !(hindrance = InflowOf(shards[shard]).hindrance).empty();) {
        if (clock_.now() >= deadline) {
          return Fail(Reason::kReplicaBehind,
                      "at the timeout, {} {}; to compare all the same, give --settle",
                      NameOf(role, shard), hindrance);
        }
        RETURN_IF_ERROR(meanwhile());
        ASSIGN_OR_RETURN(shards, ReadPosition(role));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon
