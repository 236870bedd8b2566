// What a follower watches beside the stream: the catalog, the slot, and the server's shutdown.

#include <spdlog/spdlog.h>

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/source/detached.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/publication.h"
#include "server/follow/follower.h"

namespace reckon {
namespace {

using postgres::Connection;

constexpr absl::Duration kWatchInterval = absl::Seconds(1);
// With many tables, watching them takes at most this share of one connection's time.
constexpr double kWatchShare = 0.02;
// Each round costs the server one short connection.
constexpr absl::Duration kHarmInterval = absl::Seconds(2);
constexpr absl::Duration kMeasurementLife = absl::Seconds(15);

}  // namespace

void Follower::KeepWatching(const std::stop_token& stop) {
  for (absl::Duration delay = kWatchInterval; Sleep(delay, stop);) {
    const std::optional<StreamRun> run = upstream_.run();
    if (!run) continue;
    const absl::Time start = SteadyNow();
    if (WatchServer(*run, stop).value_or(true)) {
      WatchTables(*run, stop);
    } else {
      EndRun();
    }
    delay = std::clamp((SteadyNow() - start) / kWatchShare, kWatchInterval, absl::Seconds(30));
  }
}

absl::StatusOr<bool> Follower::WatchServer(const StreamRun& run, const std::stop_token& stop) {
  return upstream_.Ask(stop, [&](Connection& connection) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(server_offset_, ReadOffset(connection));
    ASSIGN_OR_RETURN(const auto server, InspectServer(connection, run.name));
    ASSIGN_OR_RETURN(
        const postgres::Result publication,
        connection.Query("SELECT FROM pg_catalog.pg_publication WHERE pubname = $1", {run.name}));
    return server.obstacles.empty() && publication.rows() > 0 &&
           (server.caps_slots || !slot_lasts_);
  });
}

void Follower::WatchTables(const StreamRun& run, const std::stop_token& stop) {
  const ScanObserver unobserved = [](uint64_t, uint64_t) { return absl::OkStatus(); };
  for (const auto& table : tables()) table->Check({kWatchInterval, unobserved, stop}).IgnoreError();
  // Within the transaction, since a table says what it needs before it publishes that.
  upstream_
      .Ask(stop,
           [&](Connection& connection) {
             if (absl::MutexLock lock(&mutex_); !unlisted_datasets_.empty())
               return absl::OkStatus();
             std::set<uint32_t> needed;
             for (const auto& table : tables()) {
               const auto leaves = table->leaves();
               if (!leaves) return absl::OkStatus();
               for (const postgres::Leaf& leaf : *leaves) needed.insert(leaf.id);
             }
             return UnpublishAllBut(connection, run.name, needed);
           })
      .IgnoreError();
}

void Follower::KeepHarmless(const std::stop_token& stop) {
  const auto is_closed = [url = url_] { return postgres::IsClosedToClients(url); };
  do {
    // A server that shuts down waits for its stream to be confirmed, and in its smart mode for
    // every session. It tells those that it has nothing, and only turns new ones away.
    if (RunDetached(absl::InfiniteDuration(), stop, is_closed).value_or(false)) {
      EndRun();
      upstream_.Disconnect();
      for (DatabasePool* each : {&database_, &lookups_})
        each->CloseIfUnusedFor(absl::ZeroDuration());
    }
    if (!MeasureSlot(stop).ok()) {
      absl::MutexLock lock(&mutex_);
      measured_ = absl::InfinitePast();
    }
  } while (Sleep(kHarmInterval, stop));
}

absl::Status Follower::MeasureSlot(const std::stop_token& stop) {
  return upstream_.Ask(stop, [&](Connection& connection) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string name, NameFor(connection, config_.node, config_.seed));
    ASSIGN_OR_RETURN(const auto slot, FindSlot(connection, name));
    const uint64_t bytes = slot ? slot->retained_bytes : 0;
    if (upstream_.run() && !slot_lasts_ && bytes > config_.max_retained_log_bytes) {
      spdlog::warn("dropping_slot slot={} retained_bytes={}", name, bytes);
      EndRun();
    }
    absl::MutexLock lock(&mutex_);
    retained_bytes_ = bytes;
    measured_ = SteadyNow();
    return absl::OkStatus();
  });
}

std::optional<uint64_t> Follower::retained_bytes() const {
  absl::MutexLock lock(&mutex_);
  if (SteadyNow() - kMeasurementLife > measured_) return std::nullopt;
  return retained_bytes_;
}

}  // namespace reckon
