// Keeping a followed table current, and pinning it.

#include "server/follow/followed_table.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/exhaustion.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/messages.h"
#include "common/table/paced_scan.h"
#include "server/store/rewind.h"

namespace reckon {
namespace {

// The stream of a busy server arrives by itself within this time.
constexpr absl::Duration kUsualStreamDelay = absl::Milliseconds(15);
constexpr int kMaxPinAttempts = 3;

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

absl::StatusOr<std::shared_ptr<const Snapshot>> FollowedTable::PinOnce(
    const CapturedTable& table, const std::string& schema_id, absl::Time not_before,
    std::optional<uint64_t> source_offset, const Wait& wait) {
  const absl::Time as_of = absl::Now();
  ASSIGN_OR_RETURN(const LogPosition present, database_.log.ReadPosition(wait.stop));
  ASSIGN_OR_RETURN(auto tip, TakeTip(table, present, as_of, not_before, source_offset, wait));
  auto& [epoch, boundary] = tip;
  if (epoch == nullptr) return nullptr;
  // A look at the catalog after the pin covers all that happened before it.
  RETURN_IF_ERROR(CheckCatalog(wait));
  if (captured().get() != &table) return nullptr;
  if (epoch->head().schema_id() != schema_id) return ChangedDuringComparison();
  if (source_offset) return RewindToSourceOffset(epoch, std::move(boundary));
  return std::make_shared<Rewound>(epoch, Rewound::Overlay(), std::move(boundary));
}

absl::StatusOr<std::pair<EpochPtr, Boundary>> FollowedTable::TakeTip(
    const CapturedTable& table, const LogPosition& present, absl::Time as_of, absl::Time not_before,
    std::optional<uint64_t> source_offset, const Wait& wait) {
  const ChangeLog& log = database_.log;
  Boundary boundary{.as_of = as_of};
  absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(CatchUp(table, present, wait));
  const bool needs_proof = table.capture->needs_proof();
  if (!IsFollowing() || (needs_proof && !IsProvenAt(not_before)))
    return std::pair(EpochPtr(), boundary);
  if (needs_proof)
    boundary.as_of = std::min(as_of, absl::Now() - (SteadyNow() - state_->proven_at()));
  boundary.generation = state_->tip()->head().generation();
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
  return std::pair(state_->tip(), std::move(boundary));
}

absl::Status FollowedTable::CatchUp(const CapturedTable& table, const LogPosition& position,
                                    const Wait& wait) {
  ChangeLog& log = database_.log;
  StreamStatus& status = database_.status;
  const absl::Time start = SteadyNow();
  // Even a timeout of zero gives the stream a moment.
  const absl::Time deadline = start + std::max(wait.timeout, absl::Milliseconds(250));
  absl::Time hasten_at = start + kUsualStreamDelay;
  absl::Time heartbeat_at = start + kHeartbeatInterval;
  for (;;) {
    const uint64_t events = status.events();
    Advance();
    RETURN_IF_ERROR(CheckStillCaptured(table));
    if (log.Includes(delivered_, position) && !is_partial_) return absl::OkStatus();
    if (wait.stop.stop_requested()) return Cancelled();
    const absl::Time now = SteadyNow();
    if (now >= deadline && hasten_at == absl::InfiniteFuture()) break;
    mutex_.Unlock();
    // Whatever happens, the caller has to get its mutex back.
    const absl::Status heard = UnlessExhausted([&] {
      status.Want(position);
      if (now >= hasten_at) {
        hasten_at = absl::InfiniteFuture();
        log.Hasten(position, wait.stop);
      } else if (now >= heartbeat_at) {
        heartbeat_at = now + kHeartbeatInterval;
        return HeartbeatOf(wait.observer)();
      } else {
        status.AwaitEvent(events, std::min({hasten_at, heartbeat_at, deadline}), wait.stop);
      }
      return absl::OkStatus();
    });
    mutex_.Lock();
    RETURN_IF_ERROR(heard);
  }
  return Fail(Reason::kReplicaBehind,
              "at the timeout, its state was {} bytes of log behind its own database",
              FormatCount(log.BytesBetween(log.Later(delivered_, table.start), position)));
}

absl::Status FollowedTable::CheckCatalog(const Wait& wait) {
  const CapturedPtr table = captured();
  if (table == nullptr) return absl::OkStatus();
  return CheckFacts(*table, table->capture->Inspect(wait.stop), wait);
}

absl::Status FollowedTable::CheckFacts(const CapturedTable& table,
                                       const absl::StatusOr<TableFacts>& facts, const Wait& wait) {
  if (!facts.ok() && ReasonOf(facts.status()) != Reason::kTableMissing) return facts.status();
  if (!facts.ok() || !facts->obstacles.empty() ||
      facts->catalog != table.capture->facts().catalog) {
    Spoil(table, Fail(Reason::kSchemaChanged,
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
  ASSIGN_OR_RETURN(const TableFacts again, table.capture->Inspect(wait.stop));
  ASSIGN_OR_RETURN(const LogPosition after, database_.log.ReadPosition(wait.stop));
  absl::MutexLock lock(&mutex_);
  if (const absl::Status caught_up = CatchUp(table, after, wait); !caught_up.ok())
    return IsInterrupted(caught_up) ? absl::OkStatus() : caught_up;
  if (state_ && !state_->AcceptFiles(again.files, before))
    SpoilLocked(Fail(Reason::kSchemaChanged, "the table was rewritten"));
  return absl::OkStatus();
}

void FollowedTable::Deliver(const CapturedTable& table, ChangeBatch batch) {
  absl::MutexLock lock(&mutex_);
  if (captured_.get() == &table) Apply(std::move(batch));
}

void FollowedTable::Advance() {
  if (delivered_.empty()) return;
  LogPosition position = database_.status.delivered();
  if (!database_.log.Includes(delivered_, position))
    Apply({.position = std::move(position), .logged_writes = ledger_.total()});
}

void FollowedTable::Apply(ChangeBatch batch) noexcept {
  delivered_ = batch.position;
  delivered_at_ = absl::Now();
  is_partial_ = !batch.partial.empty();
  for (WriteLedger::Entry& entry : batch.ledger_entries) ledger_.Add(std::move(entry));
  if (is_replica_) local_writes_.Note(batch, state_ ? state_->tip()->Lend().get() : nullptr);
  absl::Status status = backlog_ ? backlog_->Add(batch) : absl::OkStatus();
  if (status.ok() && state_) {
    status = state_->Apply(captured_->plan, std::move(batch));
    is_partial_ = state_->is_partial();
    if (status.ok() && !is_partial_) {
      status = context_.store->Publish(state_->tip());
      published_ = state_->position();
    }
  }
  if (!status.ok()) SpoilLocked(status);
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
  Advance();
  SetCaptured(nullptr);
}

void FollowedTable::Suspend(const CapturedTable& table) {
  absl::MutexLock lock(&mutex_);
  if (captured_.get() == &table) SetCaptured(nullptr);
}

void FollowedTable::SetCaptured(CapturedPtr table) {
  captured_ = std::move(table);
  backlog_.reset();
  delivered_ = {};
  ledger_ = WriteLedger(database_.log);
  is_replica_ = captured_ != nullptr && captured_->capture->facts().is_replica;
  database_.status.NoteTablesChanged();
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

std::optional<FollowedTable::Progress> FollowedTable::progress() {
  absl::MutexLock lock(&mutex_);
  Advance();
  // The tip may be a new volume with a part of a transaction, which a restart would not open.
  const EpochPtr published = context_.store->Ready().value_or(nullptr);
  if (!state_ || published == nullptr) return std::nullopt;
  return Progress{published_, captured_ != nullptr ? published->volume() : nullptr,
                  state_->mark().accesses()};
}

void FollowedTable::Describe(const LogPosition& server, v1::TableStatus& status) {
  const std::string trouble = database_.status.trouble();
  absl::MutexLock lock(&mutex_);
  Advance();
  // What is stored with the epoch is as old as the table's last change.
  if (state_ && status.has_boundary()) {
    const Boundary& stored = state_->tip()->boundary();
    *status.mutable_boundary() =
        ToMessage(Boundary{std::max(stored.as_of, delivered_at_), database_.log.Format(published_),
                           status.boundary().generation()});
  }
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
