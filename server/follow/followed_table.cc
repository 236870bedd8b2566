// Keeping a followed table current, and pinning it. followed_table_build.cc gives it its state.

#include "server/follow/followed_table.h"

#include <absl/time/clock.h>
#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/messages.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/publication.h"
#include "server/store/rewind.h"

namespace reckon {
namespace {

// A busy server flushes its log by itself within this time.
constexpr absl::Duration kFlushPatience = absl::Milliseconds(15);
constexpr absl::Duration kReportInterval = absl::Milliseconds(250);
constexpr int kMaxPinAttempts = 3;

}  // namespace

absl::StatusOr<v1::ReadPoint> ReadPointNow(Upstream& upstream, const TableView& table,
                                           const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const v1::Position position,
                   upstream.Ask(stop, [&](postgres::Connection& connection) {
                     return ReadPosition(connection, table);
                   }));
  v1::ReadPoint point;
  point.set_offset(position.offset());
  if (position.subscriptions_size() == 1) point.set_origin(position.subscriptions(0).received());
  return point;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> FollowedTable::Pin(const std::string& schema_id,
                                                                   std::optional<uint64_t> origin,
                                                                   const Wait& wait) {
  for (int attempts = 0; attempts < kMaxPinAttempts; ++attempts) {
    ASSIGN_OR_RETURN(const bool followed, Build(std::nullopt, wait));
    if (!followed) return nullptr;
    const std::shared_ptr<const Feed> pinned = feed();
    if (pinned == nullptr) continue;
    Boundary boundary{.as_of = absl::Now()};
    auto lock = CatchUp(*pinned, wait);
    if (!lock.ok() && ReasonOf(lock.status()) == Reason::kScanInterrupted) continue;
    RETURN_IF_ERROR(lock.status());
    if (!IsFollowing()) continue;
    const EpochPtr epoch = track_->tip();
    const uint64_t offset = track_->mark().offset();
    boundary.position = postgres::FormatOffset(origin.value_or(offset));
    boundary.generation = epoch->head().generation();
    if (!origin) boundary.exactness = track_->ExactnessAt(offset);
    if (origin && !pinned->inspection.origin.empty())
      boundary.exactness = track_->ExactnessAtOrigin(*origin);
    lock->unlock();

    // Looking afterwards covers all that happened before the pin.
    RETURN_IF_ERROR(Check(wait));
    if (feed() != pinned) continue;
    if (epoch->head().schema_id() != schema_id) break;
    if (origin) return RewindToOrigin(epoch, std::move(boundary));
    return std::make_shared<Rewound>(epoch, Rewound::Overlay(), std::move(boundary));
  }
  return Fail(Reason::kSchemaChanged,
              "the table's definition or its change stream changed during the comparison");
}

absl::StatusOr<std::unique_lock<std::mutex>> FollowedTable::CatchUp(const Feed& feed,
                                                                    const Wait& wait) {
  Upstream& upstream = context_.upstream;
  const absl::Time deadline = SteadyNow() + wait.timeout;
  ASSIGN_OR_RETURN(const uint64_t offset, upstream.Ask(wait.stop, postgres::ReadOffset));
  upstream.Want(offset);
  std::unique_lock lock(mutex_);
  const auto ended = [&] { return feed_.get() != &feed || (delivered_ >= offset && !partial_); };
  for (bool first = true; !changed_.wait_for(
           lock, wait.stop, absl::ToChronoMilliseconds(first ? kFlushPatience : kReportInterval),
           ended);
       first = false) {
    if (wait.stop.stop_requested()) return Cancelled();
    if (!first && SteadyNow() >= deadline) {
      return Fail(Reason::kReplicaBehind,
                  "at the timeout, its state was {} bytes of log behind its own database",
                  FormatCount(offset - std::min(offset, std::max(delivered_, feed.start))));
    }
    lock.unlock();
    // Without the privilege for this, the server flushes by itself within seconds.
    if (first)
      upstream
          .Ask(wait.stop,
               [&](postgres::Connection& connection) { return FlushLog(connection, offset); })
          .IgnoreError();
    if (!first) RETURN_IF_ERROR(wait.observer(0, 0));
    lock.lock();
  }
  RETURN_IF_ERROR(CheckFeed(feed));
  return lock;
}

absl::Status FollowedTable::Check(const Wait& wait) {
  const std::shared_ptr<const Feed> checked = feed();
  if (checked == nullptr) return absl::OkStatus();
  const absl::StatusOr<postgres::TableInspection> now = Inspect(*checked, wait.stop);
  if (!now.ok() && ReasonOf(now.status()) != Reason::kTableMissing) return now.status();
  if (!now.ok() || !now->obstacles.empty() || now->catalog != checked->inspection.catalog) {
    Spoil(*checked, Fail(Reason::kSchemaChanged,
                         "the table's definition, partitions or publication changed"));
    return absl::OkStatus();
  }
  if (const std::lock_guard lock(mutex_); !track_ || track_->mark().files() == now->files)
    return absl::OkStatus();

  // New files come from a TRUNCATE, which the stream may be about to bring, or from a rewrite.
  ASSIGN_OR_RETURN(const uint64_t before, context_.upstream.Ask(wait.stop, postgres::ReadOffset));
  ASSIGN_OR_RETURN(const postgres::TableInspection again, Inspect(*checked, wait.stop));
  const auto lock = CatchUp(*checked, wait);
  if (!lock.ok())
    return ReasonOf(lock.status()) == Reason::kScanInterrupted ? absl::OkStatus() : lock.status();
  if (!track_ || track_->mark().files() == again.files) return absl::OkStatus();
  if (track_->mark().truncated_offset() >= track_->mark().files_offset()) {
    track_->NoteFiles(again.files, before);
  } else {
    SpoilLocked(Fail(Reason::kSchemaChanged, "the table was rewritten"));
  }
  return absl::OkStatus();
}

void FollowedTable::Deliver(const Feed& feed, Delivery delivery) {
  const std::lock_guard lock(mutex_);
  if (feed_.get() != &feed) return;
  delivered_ = delivery.offset;
  partial_ = delivery.partial != 0;
  absl::Status status = backlog_ ? backlog_->Add(delivery) : absl::OkStatus();
  if (status.ok() && track_) {
    status = track_->Apply(feed, std::move(delivery));
    partial_ = track_->mark().partial() != 0;
    if (status.ok() && !partial_) status = context_.state->Publish(track_->tip());
  }
  if (!status.ok()) SpoilLocked(status);
  changed_.notify_all();
}

void FollowedTable::Spoil(const Feed& feed, const absl::Status& cause) {
  const std::lock_guard lock(mutex_);
  if (feed_.get() == &feed) SpoilLocked(cause);
}

void FollowedTable::SpoilLocked(const absl::Status& cause) {
  spdlog::warn("stale table={} reason={}", Quoted(context_.label), NameOf(ReasonOf(cause)));
  if (const absl::StatusOr<EpochPtr> epoch = context_.state->Ready(); epoch.ok())
    (*epoch)->volume()->NoteDamage(cause).IgnoreError();
  track_.reset();
  SetFeed(nullptr);
}

void FollowedTable::GiveUp() {
  const std::lock_guard lock(mutex_);
  if (track_) SpoilLocked(Fail(Reason::kNoState, "the table is no longer followed"));
}

void FollowedTable::Suspend() {
  const std::lock_guard lock(mutex_);
  SetFeed(nullptr);
}

void FollowedTable::SetFeed(std::shared_ptr<const Feed> feed) {
  feed_ = std::move(feed);
  backlog_.reset();
  delivered_ = 0;
  context_.upstream.NoteFeedChange();
  changed_.notify_all();
}

absl::Status FollowedTable::CheckFeed(const Feed& feed) const {
  if (feed_.get() == &feed) return absl::OkStatus();
  return Fail(Reason::kScanInterrupted, "the table's definition or its change stream changed");
}

bool FollowedTable::IsFollowing() const {
  return feed_ != nullptr && track_ && !context_.state->IsStale();
}

bool FollowedTable::is_following() const {
  const std::lock_guard lock(mutex_);
  return IsFollowing();
}

std::shared_ptr<const Feed> FollowedTable::feed() const {
  const std::lock_guard lock(mutex_);
  return feed_;
}

uint64_t FollowedTable::stored_offset() const {
  const std::lock_guard lock(mutex_);
  // A new volume that holds a part of a transaction is not yet the one that a restart would open.
  const EpochPtr published = context_.state->Ready().value_or(nullptr);
  return track_ && published ? published->head().mark().stream().offset() : UINT64_MAX;
}

std::optional<std::vector<postgres::Leaf>> FollowedTable::leaves() const {
  const std::lock_guard lock(mutex_);
  return leaves_;
}

void FollowedTable::Describe(uint64_t server_offset, v1::TableStatus& status) const {
  const std::string trouble = context_.upstream.trouble();
  const std::lock_guard lock(mutex_);
  v1::FollowStatus& follow = *status.mutable_follow();
  follow.set_following(IsFollowing());
  if (follow.following()) {
    follow.set_lag_bytes(server_offset - std::min(server_offset, track_->mark().offset()));
  } else {
    follow.set_obstacle(ValidUtf8(trouble.empty() ? obstacle_ : trouble));
  }
}

}  // namespace reckon
