// How a followed table gets its state: from a scan, or from disk.

#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/publication.h"
#include "server/follow/followed_table.h"
#include "server/store/scan_time.h"

namespace reckon {
namespace {

using postgres::Connection;

// A backlog this small is applied with the stream held up.
constexpr uint64_t kLastBacklogBytes = 1 << 20;
// Writers get this long even if the timeout has passed, and are no obstacle until then.
constexpr absl::Duration kUsualTransaction = absl::Milliseconds(250);

uint32_t CountDifferingBuckets(const MerkleTree& left, const MerkleTree& right) {
  uint32_t count = 0;
  for (uint32_t bucket = 0; bucket < kBucketCount; ++bucket) {
    count += left.DigestOf(BucketPrefix(bucket)) == right.DigestOf(BucketPrefix(bucket)) ? 0 : 1;
  }
  return count;
}

}  // namespace

absl::StatusOr<postgres::TableInspection> FollowedTable::Inspect(const Feed& feed,
                                                                 const std::stop_token& stop) {
  Upstream& upstream = context_.upstream;
  ASSIGN_OR_RETURN(auto inspection, upstream.Ask(stop, [&](Connection& connection) {
    return InspectTable(connection, feed.publication, feed.plan.table, feed.plan.layout);
  }));
  if (!inspection.harmed_by_publishing) return inspection;
  const absl::Status removed = upstream.Ask(stop, [&](Connection& connection) {
    return Unpublish(connection, feed.publication, inspection.leaves);
  });
  if (!removed.ok()) {
    spdlog::error("updates_are_failing table={} why={} fix={}", Quoted(context_.label),
                  Quoted(MessageOf(removed)),
                  Quoted(fmt::format("restore its replica identity, or drop it from publication {}",
                                     feed.publication)));
  }
  return inspection;
}

absl::StatusOr<std::shared_ptr<Feed>> FollowedTable::MakeFeed(const StreamRun& run, bool publish,
                                                              const std::stop_token& stop) {
  Upstream& upstream = context_.upstream;
  ASSIGN_OR_RETURN(TablePlan plan, context_.plan(stop));
  auto feed = std::make_shared<Feed>(Feed{std::move(plan), run.name});
  const auto inspect = [&]() -> absl::Status {
    // In this order, any later change shows as another catalog or other files.
    ASSIGN_OR_RETURN(feed->start, upstream.Ask(stop, postgres::ReadOffset));
    ASSIGN_OR_RETURN(feed->inspection, Inspect(*feed, stop));
    ASSIGN_OR_RETURN(feed->table, upstream.Ask(stop, [&](Connection& connection) {
      return DescribeTable(connection, feed->plan.table);
    }));
    RETURN_IF_ERROR(CheckUnchanged(feed->plan.layout, feed->table.info.schema));
    std::vector<Obstacle> obstacles = feed->inspection.obstacles;
    if (obstacles.empty()) obstacles = InspectKey(feed->table, feed->plan.layout);
    const std::lock_guard lock(mutex_);
    obstacle_ = obstacles.empty() ? "" : obstacles.front().text();
    // A table whose owner published it for Reckon stays so while its other obstacles are removed.
    leaves_ = feed->inspection.leaves;
    if (!obstacles.empty()) feed = nullptr;
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(inspect());
  if (feed == nullptr || std::ranges::all_of(feed->inspection.leaves, &postgres::Leaf::published))
    return feed;
  if (!publish) return nullptr;
  const absl::Status published = upstream.Ask(stop, [&](Connection& connection) {
    return Publish(connection, run.name, feed->inspection.leaves);
  });
  if (!published.ok()) {
    SetObstacle(MessageOf(published));
    return nullptr;
  }
  RETURN_IF_ERROR(inspect());
  // A partition may have come meanwhile.
  return feed != nullptr && std::ranges::all_of(feed->inspection.leaves, &postgres::Leaf::published)
             ? feed
             : nullptr;
}

absl::Status FollowedTable::Resume(const StreamRun& run, uint64_t confirmed,
                                   const std::stop_token& stop) {
  // Whoever has the turn is replacing the state.
  const auto turn = context_.state->TakeTurn(Cancelled, stop);
  const EpochPtr epoch = context_.state->Ready().value_or(nullptr);
  if (!turn.ok() || epoch == nullptr || !epoch->head().mark().has_stream()) return absl::OkStatus();
  const absl::StatusOr<std::shared_ptr<Feed>> made = MakeFeed(run, /*publish=*/false, stop);
  if (!made.ok() && IsRetryable(ReasonOf(made.status()))) return made.status();
  const std::shared_ptr<Feed> feed = made.value_or(nullptr);

  const std::lock_guard lock(mutex_);
  if (!track_) track_.emplace(*context_.state, context_.pool, epoch);
  const v1::StreamMark& mark = track_->mark();
  if (feed == nullptr || mark.catalog() != feed->inspection.catalog ||
      epoch->head().schema_id() != feed->plan.layout.StateId()) {
    SpoilLocked(
        Fail(Reason::kSchemaChanged, "the table's definition, partitions or publication changed"));
  } else if (mark.log() != run.log || mark.offset() > feed->start) {
    SpoilLocked(Fail(Reason::kInconsistentState,
                     "the database was restarted, and may have been restored or failed over"));
  } else if (mark.offset() < confirmed) {
    SpoilLocked(Fail(Reason::kInconsistentState,
                     "the slot no longer has the changes since the state was stored"));
  } else {
    feed->start = mark.offset();
    SetFeed(feed);
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> FollowedTable::Build(std::optional<Pace> rescan, const Wait& wait) {
  if (!rescan && is_following()) return true;
  const absl::Time deadline = SteadyNow() + wait.timeout;
  ASSIGN_OR_RETURN(const std::optional<StreamRun> run,
                   context_.upstream.AwaitRun(deadline, wait.observer, wait.stop));
  if (!run) return false;
  if (!rescan && is_following()) return true;
  const auto on_wait = [&] {
    if (SteadyNow() >= deadline) StopAwaitingWriters();
    return wait.observer(0, 0);
  };
  ASSIGN_OR_RETURN(const TableState::Turn turn, context_.state->TakeTurn(on_wait, wait.stop));
  RETURN_IF_ERROR(Check(wait));
  std::shared_ptr<const Feed> building = is_following() ? feed() : nullptr;
  if (building != nullptr && !rescan) return true;
  if (building == nullptr) {
    GiveUp();
    ASSIGN_OR_RETURN(building, MakeFeed(*run, /*publish=*/true, wait.stop));
    if (building == nullptr) return false;
  }
  {
    const std::lock_guard lock(mutex_);
    // A stream that ends suspends each table after it has said so, which this lock then follows.
    if (context_.upstream.run().value_or(StreamRun()).number != run->number)
      return Fail(Reason::kScanInterrupted, "the change stream ended");
    if (!track_) SetFeed(building);
    RETURN_IF_ERROR(CheckFeed(*building));
    backlog_ = std::make_unique<Backlog>(context_.pool, delivered_);
  }
  context_.state->NoteBuilding();
  const absl::Status built = [&]() -> absl::Status {
    RETURN_IF_ERROR(AwaitWriters(*building, deadline, wait.stop));
    ASSIGN_OR_RETURN(Track scanned,
                     Scan(*run, *building, rescan.value_or(building->plan.pace), wait));
    return SwitchTo(std::move(scanned), *building, wait);
  }();
  const std::lock_guard lock(mutex_);
  // A rescan that cannot start leaves the followed state as it is.
  const bool falls_back = !built.ok() && ReasonOf(built) == Reason::kBusy && !track_;
  context_.state->NoteBuilt(falls_back ? absl::OkStatus() : built);
  backlog_.reset();
  if (!track_) SetFeed(nullptr);
  if (falls_back) return false;
  RETURN_IF_ERROR(built);
  return true;
}

absl::Status FollowedTable::AwaitWriters(const Feed& feed, absl::Time deadline,
                                         const std::stop_token& stop) {
  constexpr const char* kWhy =
      "following cannot start until a transaction that is writing to the table ends";
  std::stop_source end_wait;
  const std::stop_callback forward(stop, [&end_wait] { end_wait.request_stop(); });
  {
    const std::lock_guard lock(mutex_);
    end_wait_for_writers_ = end_wait;
  }
  ASSIGN_OR_RETURN(const auto database, context_.database.Borrow(stop));
  absl::StatusOr<bool> writers_ended =
      database->AwaitWriters(feed.plan.table.name, kUsualTransaction, stop);
  if (writers_ended.ok() && !*writers_ended) {
    SetObstacle(kWhy);
    writers_ended =
        database->AwaitWriters(feed.plan.table.name, deadline - SteadyNow(), end_wait.get_token());
  }
  if (stop.stop_requested()) return Cancelled();
  if (!end_wait.stop_requested()) RETURN_IF_ERROR(writers_ended.status());
  if (!writers_ended.value_or(false)) return MakeFailure(Reason::kBusy, kWhy);
  SetObstacle("");
  return absl::OkStatus();
}

void FollowedTable::SetObstacle(std::string why) {
  const std::lock_guard lock(mutex_);
  obstacle_ = std::move(why);
}

void FollowedTable::StopAwaitingWriters() {
  const std::lock_guard lock(mutex_);
  end_wait_for_writers_.request_stop();
}

absl::StatusOr<Track> FollowedTable::Scan(const StreamRun& run, const Feed& feed, const Pace& pace,
                                          const Wait& wait) {
  const ScanObserver observer = [&](uint64_t rows, uint64_t estimated_rows) {
    if (this->feed().get() != &feed)
      return Fail(Reason::kSchemaChanged, "the table's definition or its change stream changed");
    return wait.observer(rows, estimated_rows);
  };
  v1::Head head;
  v1::StreamMark& mark = *head.mutable_mark()->mutable_stream();
  ASSIGN_OR_RETURN(const uint64_t start, context_.upstream.Ask(wait.stop, postgres::ReadOffset));
  ASSIGN_OR_RETURN(const auto inspection, Inspect(feed, wait.stop));
  mark.set_files(inspection.files);
  mark.set_files_offset(start);
  SetScanTime(SteadyNow(), head);
  TablePlan plan = feed.plan;
  plan.pace = pace;
  ASSIGN_OR_RETURN(const ScannedTable table,
                   TableReader(context_.database, plan, context_.pool, wait.stop).Scan(observer));
  context_.on_scan(table.entries->rows());
  ASSIGN_OR_RETURN(*mark.mutable_last_read(),
                   ReadPointNow(context_.upstream, plan.table, wait.stop));
  mark.set_log(run.log);
  mark.set_catalog(feed.inspection.catalog);
  mark.set_verified_unix_micros(absl::ToUnixMicros(table.boundary.as_of));
  head.set_schema_id(plan.layout.StateId());
  ASSIGN_OR_RETURN(EpochPtr epoch, context_.state->BuildBeside(*table.entries, std::move(head),
                                                               /*keep_cells=*/true, wait.stop));
  return Track(*context_.state, context_.pool, std::move(epoch));
}

absl::Status FollowedTable::SwitchTo(Track track, const Feed& feed, const Wait& wait) {
  std::unique_lock<std::mutex> lock;
  for (uint64_t previous = UINT64_MAX;;) {
    // Giving up here would waste the scan.
    ASSIGN_OR_RETURN(lock, CatchUp(feed, {absl::InfiniteDuration(), wait.observer, wait.stop}));
    const std::unique_ptr<Backlog> taken =
        std::exchange(backlog_, std::make_unique<Backlog>(context_.pool, delivered_));
    const bool last = taken->bytes() <= kLastBacklogBytes || taken->bytes() >= previous;
    previous = taken->bytes();
    if (!last) lock.unlock();
    RETURN_IF_ERROR(taken->ApplyTo(track, feed));
    if (last) break;
  }
  const uint32_t wrong =
      track_ ? CountDifferingBuckets(track_->tip()->tree(), track.tip()->tree()) : 0;
  RETURN_IF_ERROR(context_.state->Publish(track.tip()));
  track_ = std::move(track);
  lock.unlock();
  // The scan may have seen a change that the stream does not carry, which is no fault.
  RETURN_IF_ERROR(Check(wait));
  if (wrong > 0 && is_following()) context_.on_disagreement(wrong);
  return absl::OkStatus();
}

}  // namespace reckon
