#include "server/follow/follower.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "server/follow/stream_reader.h"

namespace reckon {
namespace {

constexpr absl::Duration kFirstRetry = absl::Milliseconds(200);
constexpr absl::Duration kLastRetry = absl::Seconds(5);
// Once some tables are known, the stream waits this long for the datasets to list the others.
constexpr absl::Duration kListingPatience = absl::Milliseconds(500);
constexpr absl::Duration kWatchInterval = absl::Seconds(1);
// With many tables, watching them takes at most this share of one connection's time.
constexpr double kWatchShare = 0.02;
// Each round may cost the server one short connection.
constexpr absl::Duration kPatrolInterval = absl::Seconds(2);
constexpr absl::Duration kFootprintLife = absl::Seconds(15);
// A daemon that is told to stop gives the database this long for cleaning up.
constexpr absl::Duration kLeavePatience = absl::Seconds(4);

}  // namespace

Follower::Follower(std::unique_ptr<ChangeLog> log, const std::string& url,
                   DatabasePool& connections, PagePool& pool)
    : log_(std::move(log)),
      access_(url, connections, pool),
      status_(*log_),
      database_{*log_, access_, status_, pool} {}

void Follower::Start() {
  threads_.emplace_back([this](const std::stop_token& stop) { KeepStreaming(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) { KeepWatching(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) { KeepPatrolling(stop); });
}

void Follower::Stop() {
  threads_.clear();
  std::stop_source too_late;
  const std::jthread timer([&too_late](const std::stop_token& done) {
    if (Sleep(kLeavePatience, done)) too_late.request_stop();
  });
  log_->Leave(too_late.get_token());
  absl::MutexLock lock(&mutex_);
  tables_.clear();
}

void Follower::SetTables(const std::string& dataset, FollowedTables tables, bool complete) {
  absl::MutexLock lock(&mutex_);
  if (!tables_.contains(dataset)) unlisted_datasets_.insert(dataset);
  if (complete) unlisted_datasets_.erase(dataset);
  FollowedTables& known = tables_[dataset];
  if (known == tables) return;
  known = std::move(tables);
  status_.NoteTablesChanged();
}

FollowedTables Follower::tables() const {
  absl::MutexLock lock(&mutex_);
  FollowedTables all;
  for (const auto& [dataset, tables] : tables_) all.insert(all.end(), tables.begin(), tables.end());
  return all;
}

bool Follower::knows_all_tables() const {
  absl::MutexLock lock(&mutex_);
  return unlisted_datasets_.empty();
}

void Follower::AwaitTables(const std::stop_token& stop) const {
  absl::Time deadline = absl::InfiniteFuture();
  while (!knows_all_tables() && SteadyNow() < deadline && Sleep(absl::Milliseconds(10), stop)) {
    if (!tables().empty()) deadline = std::min(deadline, SteadyNow() + kListingPatience);
  }
}

void Follower::KeepStreaming(const std::stop_token& stop) {
  AwaitTables(stop);
  std::string last_trouble;
  absl::Duration delay;
  do {
    std::stop_source end_run;
    const std::stop_callback forward(stop, [&end_run] { end_run.request_stop(); });
    status_.NoteConnecting(end_run);
    const absl::StatusOr<Obstacle> ended = Stream(end_run.get_token());
    const bool has_run = status_.run().has_value();
    const std::string trouble =
        ended.ok() ? ended->text() : "the change stream stopped: " + MessageOf(ended.status());
    status_.NoteNotRunning(trouble, /*obstacle=*/ended.ok());
    for (const auto& table : tables()) table->Suspend();
    if (!stop.stop_requested() && (std::exchange(last_trouble, trouble) != trouble || has_run))
      spdlog::warn("not_following why={}", Quoted(trouble));
    delay = has_run ? kFirstRetry : std::clamp(2 * delay, kFirstRetry, kLastRetry);
  } while (Sleep(delay, stop));
}

absl::StatusOr<Obstacle> Follower::Stream(const std::stop_token& stop) {
  for (const auto& table : tables()) {
    if (table->is_introduced()) continue;
    // A table's own trouble shows when it is built, and is no reason to keep the others waiting.
    const absl::Status introduced = table->Introduce(stop);
    if (!introduced.ok() && ReasonOf(introduced) == Reason::kDatabaseUnavailable) return introduced;
    if (introduced.ok()) status_.NoteStillStarting();
  }
  const auto on_wait = [this](std::string why) {
    status_.NoteNotRunning(std::move(why), /*obstacle=*/false);
  };
  ASSIGN_OR_RETURN(const ChangeLog::Connected connected, log_->Connect(on_wait, stop));
  if (const auto* const obstacle = std::get_if<Obstacle>(&connected)) return *obstacle;
  ChangeStream& stream = *std::get<std::unique_ptr<ChangeStream>>(connected);
  // After a failover behind one address, older connections may still reach the old server.
  access_.CloseIdleConnections();
  StreamReader reader(
      stream, database_, [this] { return tables(); }, SteadyNow);
  RETURN_IF_ERROR(reader.Start(stop));
  spdlog::info("following position={}", log_->Format(stream.position()));
  while (!stop.stop_requested()) RETURN_IF_ERROR(reader.Step(stop).status());
  return Cancelled();
}

void Follower::KeepWatching(const std::stop_token& stop) {
  for (absl::Duration delay = kWatchInterval; Sleep(delay, stop);) {
    if (!status_.run()) continue;
    const absl::Time start = SteadyNow();
    if (absl::StatusOr<LogPosition> position = log_->ReadPosition(stop); position.ok()) {
      absl::MutexLock lock(&mutex_);
      server_position_ = *std::move(position);
    }
    if (log_->MayGoOn(stop).value_or(true)) {
      WatchTables(stop);
    } else {
      status_.EndRun();
    }
    delay = std::clamp((SteadyNow() - start) / kWatchShare, kWatchInterval, absl::Seconds(30));
  }
}

void Follower::WatchTables(const std::stop_token& stop) {
  const ScanObserver unobserved = [](uint64_t, uint64_t) { return absl::OkStatus(); };
  FollowedTable::WatchAll(tables(), {kWatchInterval, unobserved, stop}).IgnoreError();
  // Until every table has been captured, the engine cannot tell what is still needed.
  if (knows_all_tables() && std::ranges::all_of(tables(), &FollowedTable::is_introduced))
    log_->ReleaseUnused(stop);
}

void Follower::KeepPatrolling(const std::stop_token& stop) {
  do {
    Footprint footprint = log_->Patrol(stop);
    if (footprint.must_end_stream || footprint.is_shutting_down) status_.EndRun();
    if (footprint.is_shutting_down) access_.CloseIdleConnections();
    absl::MutexLock lock(&mutex_);
    if (footprint.must_end_stream)
      spdlog::warn("dropping_slot retained_bytes={}", footprint.retained_bytes.value_or(0));
    for (const std::string& table : footprint.blocked_tables) {
      if (std::ranges::count(footprint_.blocked_tables, table) > 0) continue;
      spdlog::error("updates_are_failing table={} fix={}", Quoted(table),
                    Quoted("restore its replica identity, or drop it from Reckon's publication"));
    }
    footprint_ = std::move(footprint);
    patrolled_at_ = SteadyNow();
  } while (Sleep(kPatrolInterval, stop));
}

LogPosition Follower::server_position() const {
  absl::MutexLock lock(&mutex_);
  return server_position_;
}

void Follower::Describe(v1::DatasetStatus& status) const {
  absl::MutexLock lock(&mutex_);
  if (SteadyNow() - kFootprintLife > patrolled_at_) return;
  if (footprint_.retained_bytes) status.set_retained_log_bytes(*footprint_.retained_bytes);
  for (const std::string& table : footprint_.blocked_tables)
    status.add_blocked_tables(ValidUtf8(table));
}

}  // namespace reckon
