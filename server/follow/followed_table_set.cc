// Pinning and watching all of a database's followed tables, with a few queries in all.

#include "common/base/clock.h"
#include "common/table/paced_scan.h"
#include "server/follow/followed_table.h"
#include "server/store/rewind.h"

namespace reckon {

std::vector<FollowedTable::Member> FollowedTable::MembersOf(const FollowedTables& tables) {
  std::vector<Member> members;
  for (const std::shared_ptr<FollowedTable>& table : tables) {
    Member& member = members.emplace_back(Member{table.get(), table->captured()});
    if (member.captured == nullptr) member.failure = Fail(Reason::kNoState, "it is not followed");
  }
  return members;
}

absl::Status FollowedTable::CheckCatalogs(std::span<Member> members, const Wait& wait) {
  std::vector<Member*> asked;
  std::vector<const TableCapture*> captures;
  for (Member& member : members) {
    if (!member.failure.ok()) continue;
    asked.push_back(&member);
    captures.push_back(member.captured->capture.get());
  }
  if (asked.empty()) return absl::OkStatus();
  ChangeLog& log = members.front().table->database_.log;
  ASSIGN_OR_RETURN(const auto facts, log.InspectAll(captures, wait.stop));
  for (size_t i = 0; i < asked.size(); ++i) {
    FollowedTable& table = *asked[i]->table;
    asked[i]->failure = table.CheckFacts(*asked[i]->captured, facts[i], wait);
    absl::MutexLock lock(&table.mutex_);
    asked[i]->failure.Update(table.CheckStillCaptured(*asked[i]->captured));
  }
  return absl::OkStatus();
}

absl::Status FollowedTable::ProveAtOnce(std::span<Member> members, const Wait& wait) {
  std::vector<std::pair<Member*, Premise>> asked;
  std::vector<const TableCapture*> captures;
  for (Member& member : members) {
    if (!member.failure.ok() || !member.captured->capture->needs_proof()) continue;
    FollowedTable& table = *member.table;
    absl::MutexLock lock(&table.mutex_);
    absl::StatusOr<Premise> premise = table.BeginProof(*member.captured);
    member.failure = premise.status();
    if (premise.ok()) member.why_unproven = premise->baseline.doubt;
    if (!premise.ok() || !member.why_unproven.empty()) continue;
    asked.emplace_back(&member, *std::move(premise));
    captures.push_back(member.captured->capture.get());
  }
  if (asked.empty()) return absl::OkStatus();
  const absl::Time began = SteadyNow();
  ChangeLog& log = members.front().table->database_.log;
  ASSIGN_OR_RETURN(const std::vector<WriteCount> counts, log.CountAllWrites(captures, wait.stop));
  for (size_t i = 0; i < asked.size(); ++i) {
    const auto& [member, premise] = asked[i];
    FollowedTable& table = *member->table;
    absl::MutexLock lock(&table.mutex_);
    member->failure = table.CatchUp(*member->captured, counts[i].position, wait);
    if (IsInterrupted(member->failure)) continue;
    RETURN_IF_ERROR(member->failure);
    const Proof proof{table.ledger_.Judge(premise.baseline, counts[i]), began, counts[i].accesses};
    const absl::StatusOr<std::string> why_not = table.EndProof(*member->captured, premise, proof);
    member->failure = why_not.status();
    member->why_unproven = why_not.value_or("");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<FollowedTable::Pinned>> FollowedTable::PinAll(
    const FollowedTables& tables, absl::Time not_before, const Wait& wait) {
  std::vector<Pinned> all(tables.size());
  std::vector<Member> members = MembersOf(tables);
  if (std::ranges::none_of(members, &absl::Status::ok, &Member::failure)) return all;
  RETURN_IF_ERROR(ProveAtOnce(members, wait));
  const absl::Time as_of = absl::Now();
  ASSIGN_OR_RETURN(const LogPosition present, tables[0]->database_.log.ReadPosition(wait.stop));
  std::vector<std::pair<EpochPtr, Boundary>> tips(tables.size());
  for (size_t i = 0; i < members.size(); ++i) {
    Member& member = members[i];
    if (!member.failure.ok()) continue;
    auto tip = member.table->TakeTip(*member.captured, present, as_of, not_before,
                                     /*source_offset=*/std::nullopt, wait);
    if (IsInterrupted(tip.status())) continue;
    ASSIGN_OR_RETURN(tips[i], std::move(tip));
  }
  // A look at the catalog after the pins covers all that happened before them.
  RETURN_IF_ERROR(CheckCatalogs(members, wait));
  for (size_t i = 0; i < members.size(); ++i) {
    const Member& member = members[i];
    auto& [epoch, boundary] = tips[i];
    if (epoch == nullptr || !member.failure.ok()) continue;
    const TreeRoot root = epoch->root();
    // Working out the root may have come upon damage.
    if (epoch->volume()->damage()) continue;
    all[i] = {std::make_shared<Rewound>(epoch, Rewound::Overlay(), std::move(boundary)),
              member.captured, root};
    FollowedTable& table = *member.table;
    absl::MutexLock lock(&table.mutex_);
    table.NoteComparison(member.why_unproven, /*scans=*/false);
  }
  return all;
}

absl::Status FollowedTable::WatchAll(const FollowedTables& tables, const Wait& wait) {
  std::vector<Member> members = MembersOf(tables);
  RETURN_IF_ERROR(CheckCatalogs(members, wait));
  RETURN_IF_ERROR(ProveAtOnce(members, wait));
  for (const Member& member : members) {
    // A few more counts may find a moment with no writer open.
    if (member.failure.ok() && !member.why_unproven.empty())
      member.table->Prove(*member.captured, /*patience=*/absl::ZeroDuration(), wait).IgnoreError();
  }
  return absl::OkStatus();
}

void FollowedTable::AttachAll(const FollowedTables& tables, const std::stop_token& stop) {
  if (tables.empty()) return;
  const auto run_number = [&status = tables[0]->database_.status] {
    return status.run().value_or(StreamRun()).number;
  };
  const uint64_t run = run_number();
  const auto is_wanted = [](FollowedTable& table) {
    absl::MutexLock lock(&table.mutex_);
    return table.captured_ == nullptr && !table.state_ && table.obstacle_.empty();
  };
  std::vector<Member> members;
  for (const std::shared_ptr<FollowedTable>& table : tables) {
    if (run == 0 || !is_wanted(*table)) continue;
    const auto captured = table->Capture(/*may_prepare=*/true, stop);
    // The table's build meets the same trouble, and reports it.
    if (!captured.ok() && (stop.stop_requested() || IsRetryable(ReasonOf(captured.status()))))
      break;
    if (captured.ok() && *captured != nullptr && !(*captured)->capture->needs_new_stream())
      members.push_back({table.get(), *captured});
  }
  for (const Member& member : members) {
    FollowedTable& table = *member.table;
    absl::MutexLock lock(&table.mutex_);
    // When a run ends, the follower first updates the status and then suspends the tables. So if
    // the status still shows this run, its end will suspend this table too.
    if (table.captured_ == nullptr && !table.state_ && run_number() == run)
      table.SetCaptured(member.captured);
  }
}

}  // namespace reckon
