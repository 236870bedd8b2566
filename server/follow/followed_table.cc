// Keeping a followed table current, and pinning it.

#include "server/follow/followed_table.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "server/store/rewind.h"

namespace reckon {
namespace {

// The stream of a busy server arrives by itself within this time.
constexpr absl::Duration kUsualStreamDelay = absl::Milliseconds(15);
constexpr int kMaxPinAttempts = 3;

bool IsInterrupted(const absl::Status& status) {
  return !status.ok() && ReasonOf(status) == Reason::kScanInterrupted;
}

absl::Status ChangedDuringComparison() {
  return Fail(Reason::kSchemaChanged,
              "the table's definition or its change stream changed during the comparison");
}

}  // namespace

FollowedTable::FollowedTable(const FollowedDatabase& database, Context context)
    : database_(database),
      context_(std::move(context)),
      ledger_(database.log),
      local_writes_(context_.store->local_writes_file()) {}

absl::StatusOr<std::shared_ptr<const Snapshot>> FollowedTable::Pin(
    const std::string& schema_id, absl::Time not_before, std::optional<uint64_t> source_offset,
    const Wait& wait) {
  for (int attempts = 0; attempts < kMaxPinAttempts; ++attempts) {
    ASSIGN_OR_RETURN(const bool is_followed, Build(std::nullopt, wait));
    if (!is_followed) return nullptr;
    const CapturedPtr table = captured();
    if (table == nullptr) continue;
    if (table->capture->needs_proof()) {
      const absl::StatusOr<bool> is_proven = ProveOrRescan(*table, not_before, wait);
      if (IsInterrupted(is_proven.status())) continue;
      RETURN_IF_ERROR(is_proven.status());
      if (!*is_proven) return nullptr;
    }
    auto snapshot = PinOnce(*table, schema_id, not_before, source_offset, wait);
    if (snapshot.ok() ? *snapshot != nullptr : !IsInterrupted(snapshot.status())) return snapshot;
  }
  return ChangedDuringComparison();
}

absl::StatusOr<std::vector<FollowedTable::Pinned>> FollowedTable::PinAll(
    const FollowedTables& tables, absl::Time not_before, const Wait& wait) {
  std::vector<Pinned> all;
  for (const std::shared_ptr<FollowedTable>& each : tables) {
    Pinned& pinned = all.emplace_back();
    const CapturedPtr table = each->captured();
    if (table == nullptr || !each->is_following()) continue;
    const auto snapshot =
        each->PinOnce(*table, table->plan.layout.StateId(), not_before, std::nullopt, wait);
    if (IsInterrupted(snapshot.status())) continue;
    RETURN_IF_ERROR(snapshot.status());
    if (*snapshot != nullptr) pinned = {*snapshot, table, TreeRoot::Of((*snapshot)->tree())};
  }
  return all;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> FollowedTable::PinOnce(
    const CapturedTable& table, const std::string& schema_id, absl::Time not_before,
    std::optional<uint64_t> source_offset, const Wait& wait) {
  const ChangeLog& log = database_.log;
  Boundary boundary{.as_of = absl::Now()};
  ASSIGN_OR_RETURN(const LogPosition present, database_.log.ReadPosition(wait.stop));
  EpochPtr epoch;
  {
    absl::MutexLock lock(&mutex_);
    RETURN_IF_ERROR(CatchUp(table, present, wait));
    if (!IsFollowing()) return nullptr;
    if (table.capture->needs_proof()) {
      if (!IsProvenAt(not_before)) return nullptr;
      boundary.as_of = std::min(boundary.as_of, absl::Now() - (SteadyNow() - state_->proven_at()));
    }
    epoch = state_->tip();
    boundary.generation = epoch->head().generation();
    boundary.local_writes = local_writes_.times();
    if (source_offset) {
      boundary.position = log.Format(LogPosition::AtOffset(*source_offset));
      if (!table.capture->source_origin().empty())
        boundary.exactness = state_->ExactnessAtSource(*source_offset);
    } else {
      boundary.position = log.Format(state_->position());
      if (const std::optional<uint64_t> offset = log.SharedOffset(state_->position()))
        boundary.exactness = state_->ExactnessAt(*offset);
    }
  }
  // A look at the catalog after the pin covers all that happened before it.
  RETURN_IF_ERROR(CheckCatalog(wait));
  if (captured().get() != &table) return nullptr;
  if (epoch->head().schema_id() != schema_id) return ChangedDuringComparison();
  if (source_offset) return RewindToSourceOffset(epoch, std::move(boundary));
  return std::make_shared<Rewound>(epoch, Rewound::Overlay(), std::move(boundary));
}

absl::Status FollowedTable::CatchUp(const CapturedTable& table, const LogPosition& position,
                                    const Wait& wait) {
  ChangeLog& log = database_.log;
  const absl::Time start = SteadyNow();
  database_.status.Want(position);
  const auto has_ended = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return captured_.get() != &table || (log.Includes(delivered_, position) && !is_partial_);
  };
  if (!changed_.Await(mutex_, has_ended, wait.stop, start + kUsualStreamDelay)) {
    mutex_.Unlock();
    log.Hasten(position, wait.stop);
    mutex_.Lock();
  }
  // Even a timeout of zero gives the stream a moment.
  const absl::Time deadline = start + std::max(wait.timeout, absl::Milliseconds(250));
  ASSIGN_OR_RETURN(const bool ended, AwaitWithHeartbeat(changed_, mutex_, has_ended, deadline,
                                                        HeartbeatOf(wait.observer), wait.stop));
  if (ended) return CheckStillCaptured(table);
  return Fail(Reason::kReplicaBehind,
              "at the timeout, its state was {} bytes of log behind its own database",
              FormatCount(log.BytesBetween(log.Later(delivered_, table.start), position)));
}

absl::Status FollowedTable::Watch(const Wait& wait) {
  RETURN_IF_ERROR(CheckCatalog(wait));
  const CapturedPtr table = captured();
  if (table == nullptr || !table->capture->needs_proof() || !is_following())
    return absl::OkStatus();
  return Prove(*table, /*patience=*/absl::ZeroDuration(), wait).status();
}

absl::Status FollowedTable::CheckCatalog(const Wait& wait) {
  const CapturedPtr table = captured();
  if (table == nullptr) return absl::OkStatus();
  const absl::StatusOr<TableFacts> facts = table->capture->Inspect(wait.stop);
  if (!facts.ok() && ReasonOf(facts.status()) != Reason::kTableMissing) return facts.status();
  if (!facts.ok() || !facts->obstacles.empty() ||
      facts->catalog != table->capture->facts().catalog) {
    Spoil(*table,
          Fail(Reason::kSchemaChanged,
               "the table's definition changed, or the way in which its writes are logged"));
    return absl::OkStatus();
  }
  {
    absl::MutexLock lock(&mutex_);
    is_replica_ = facts->is_replica;
    if (!state_ || state_->mark().files() == facts->files) return absl::OkStatus();
  }

  // New files come from a truncation, which the stream may be about to bring, or from a rewrite.
  ASSIGN_OR_RETURN(const LogPosition before, database_.log.ReadPosition(wait.stop));
  ASSIGN_OR_RETURN(const TableFacts again, table->capture->Inspect(wait.stop));
  ASSIGN_OR_RETURN(const LogPosition after, database_.log.ReadPosition(wait.stop));
  absl::MutexLock lock(&mutex_);
  if (const absl::Status caught_up = CatchUp(*table, after, wait); !caught_up.ok())
    return IsInterrupted(caught_up) ? absl::OkStatus() : caught_up;
  if (state_ && !state_->AcceptFiles(again.files, before))
    SpoilLocked(Fail(Reason::kSchemaChanged, "the table was rewritten"));
  return absl::OkStatus();
}

void FollowedTable::Deliver(const CapturedTable& table, ChangeBatch batch) {
  absl::MutexLock lock(&mutex_);
  if (captured_.get() != &table) return;
  delivered_ = batch.position;
  is_partial_ = !batch.partial.empty();
  for (WriteLedger::Entry& entry : batch.ledger_entries) ledger_.Add(std::move(entry));
  if (is_replica_) local_writes_.Note(batch, state_ ? state_->tip().get() : nullptr);
  absl::Status status = backlog_ ? backlog_->Add(batch) : absl::OkStatus();
  if (status.ok() && state_) {
    status = state_->Apply(table.plan, std::move(batch));
    is_partial_ = state_->is_partial();
    if (status.ok() && !is_partial_) status = context_.store->Publish(state_->tip());
  }
  if (!status.ok()) SpoilLocked(status);
  changed_.NotifyAll();
}

void FollowedTable::Spoil(const CapturedTable& table, const absl::Status& cause) {
  absl::MutexLock lock(&mutex_);
  if (captured_.get() == &table) SpoilLocked(cause);
}

void FollowedTable::SpoilLocked(const absl::Status& cause) {
  spdlog::warn("stale table={} reason={}", Quoted(context_.label), NameOf(ReasonOf(cause)));
  if (const absl::StatusOr<EpochPtr> epoch = context_.store->Ready(); epoch.ok())
    (*epoch)->volume()->NoteDamage(cause).IgnoreError();
  state_.reset();
  SetCaptured(nullptr);
}

void FollowedTable::GiveUp() {
  absl::MutexLock lock(&mutex_);
  if (state_) SpoilLocked(Fail(Reason::kNoState, "the table is no longer followed"));
}

void FollowedTable::Suspend() {
  absl::MutexLock lock(&mutex_);
  SetCaptured(nullptr);
}

void FollowedTable::SetCaptured(CapturedPtr table) {
  captured_ = std::move(table);
  backlog_.reset();
  delivered_ = {};
  ledger_ = WriteLedger(database_.log);
  is_replica_ = captured_ != nullptr && captured_->capture->facts().is_replica;
  database_.status.NoteTablesChanged();
  changed_.NotifyAll();
}

void FollowedTable::SetObstacle(std::string why) {
  absl::MutexLock lock(&mutex_);
  obstacle_ = std::move(why);
}

absl::Status FollowedTable::CheckStillCaptured(const CapturedTable& table) const {
  if (captured_.get() == &table) return absl::OkStatus();
  return Fail(Reason::kScanInterrupted, "the table's definition or its change stream changed");
}

bool FollowedTable::IsFollowing() const {
  return captured_ != nullptr && state_ && !context_.store->IsStale();
}

bool FollowedTable::is_following() const {
  absl::MutexLock lock(&mutex_);
  return IsFollowing();
}

std::shared_ptr<const CapturedTable> FollowedTable::captured() const {
  absl::MutexLock lock(&mutex_);
  return captured_;
}

std::optional<LogPosition> FollowedTable::stored_position() const {
  absl::MutexLock lock(&mutex_);
  // The tip may be a new volume with a part of a transaction, which a restart would not open.
  const EpochPtr published = context_.store->Ready().value_or(nullptr);
  if (!state_ || published == nullptr) return std::nullopt;
  return LogPosition{StreamMarkOf(*published).position()};
}

void FollowedTable::Describe(const LogPosition& server, v1::TableStatus& status) const {
  const std::string trouble = database_.status.trouble();
  absl::MutexLock lock(&mutex_);
  v1::FollowStatus& follow = *status.mutable_follow();
  follow.set_following(IsFollowing());
  if (follow.following()) {
    follow.set_lag_bytes(database_.log.BytesBetween(state_->position(), server));
    follow.set_obstacle(ValidUtf8(DescribeProof()));
  } else {
    follow.set_obstacle(ValidUtf8(trouble.empty() ? obstacle_ : trouble));
  }
}

}  // namespace reckon
