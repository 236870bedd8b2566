#include "server/follow/follower.h"

#include <spdlog/spdlog.h>

#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/publication.h"

namespace reckon {
namespace {

using postgres::Connection;

constexpr absl::Duration kFirstRetry = absl::Milliseconds(200);
constexpr absl::Duration kLastRetry = absl::Seconds(10);

}  // namespace

Follower::Follower(const Config& config, const std::string& url, DatabasePool& database,
                   PagePool& pool)
    : config_(config),
      url_(url),
      database_(database),
      pool_(pool),
      upstream_(url),
      lookups_(url, 1) {}

void Follower::Start() {
  threads_.emplace_back([this](const std::stop_token& stop) { KeepStreaming(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) { KeepWatching(stop); });
  threads_.emplace_back([this](const std::stop_token& stop) { KeepHarmless(stop); });
}

void Follower::Stop() {
  threads_.clear();
  absl::MutexLock lock(&mutex_);
  tables_.clear();
}

void Follower::SetTables(const std::string& dataset, Pump::Tables tables, bool complete) {
  absl::MutexLock lock(&mutex_);
  if (!tables_.contains(dataset)) unlisted_datasets_.insert(dataset);
  if (complete) unlisted_datasets_.erase(dataset);
  tables_[dataset] = std::move(tables);
  upstream_.NoteFeedChange();
}

Pump::Tables Follower::tables() const {
  absl::MutexLock lock(&mutex_);
  Pump::Tables all;
  for (const auto& [dataset, tables] : tables_) all.insert(all.end(), tables.begin(), tables.end());
  return all;
}

void Follower::KeepStreaming(const std::stop_token& stop) {
  std::string last_trouble;
  absl::Duration delay;
  do {
    std::stop_source end_run;
    const std::stop_callback forward(stop, [&end_run] { end_run.request_stop(); });
    {
      absl::MutexLock lock(&mutex_);
      end_run_ = end_run;
    }
    const uint64_t runs_before = runs_;
    const absl::StatusOr<Obstacle> ended = Stream(end_run.get_token());
    const std::string trouble =
        ended.ok() ? ended->text() : "the change stream stopped: " + MessageOf(ended.status());
    upstream_.NoteEnded(trouble, /*obstacle=*/ended.ok());
    for (const auto& table : tables()) table->Suspend();
    if (!stop.stop_requested() &&
        (std::exchange(last_trouble, trouble) != trouble || runs_ != runs_before)) {
      spdlog::warn("not_following why={}", Quoted(trouble));
    }
    delay = runs_ != runs_before ? kFirstRetry : std::clamp(2 * delay, kFirstRetry, kLastRetry);
  } while (Sleep(delay, stop));
}

absl::StatusOr<Obstacle> Follower::Stream(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string name, upstream_.Ask(stop, [&](Connection& connection) {
    return NameFor(connection, config_.node, config_.seed);
  }));
  ASSIGN_OR_RETURN(const auto server, upstream_.Ask(stop, [&](Connection& connection) {
    return InspectServer(connection, name);
  }));
  if (!server.obstacles.empty()) {
    // Nothing will move the slot on. On a demoted primary it would also stop VACUUM on the new one.
    if (server.is_standby || !server.caps_slots) RETURN_IF_ERROR(DropIdleSlot(name, stop));
    return server.obstacles.front();
  }

  ASSIGN_OR_RETURN(Connection stream, Connection::Open(url_, /*replication=*/true, stop));
  // The server then drops a daemon that has frozen, and its temporary slot.
  RETURN_IF_ERROR(
      stream.Query("SET wal_sender_timeout = '60s'; SET statement_timeout = 0").status());
  // These two are set only where the server's version has them.
  RETURN_IF_ERROR(
      stream
          .Query("SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.pg_settings "
                 "WHERE name IN ('transaction_timeout', 'idle_session_timeout')")
          .status());
  ASSIGN_OR_RETURN(const postgres::Result system, stream.Query("IDENTIFY_SYSTEM"));
  RETURN_IF_ERROR(upstream_.Ask(
      stop, [&](Connection& connection) { return EnsurePublication(connection, name); }));
  ASSIGN_OR_RETURN(const uint64_t confirmed, PrepareSlot(stream, name, server.caps_slots, stop));
  slot_lasts_ = server.caps_slots;

  // A server that is restored from a copy of its disk keeps its timeline and its slots.
  ASSIGN_OR_RETURN(
      const postgres::Result started,
      stream.Query("SELECT EXTRACT(epoch FROM pg_catalog.pg_postmaster_start_time())"));
  const StreamRun run{runs_ + 1, name,
                      fmt::format("{}:{}:{}", system.At(0, 0), system.At(0, 1), started.At(0, 0))};
  for (const auto& table : tables()) RETURN_IF_ERROR(table->Resume(run, confirmed, stop));
  RETURN_IF_ERROR(
      stream.StartStream(fmt::format("START_REPLICATION SLOT {0} LOGICAL 0/0 (proto_version '1', "
                                     "publication_names '{0}', binary 'true')",
                                     name)));
  ++runs_;
  upstream_.NoteRunning(run);
  spdlog::info("following slot={} lasting={}", name, server.caps_slots);
  const absl::Status ended =
      Pump(stream, confirmed, upstream_, lookups_, pool_, [this] { return tables(); }).Run(stop);
  // Such as a publication that was missing for a while. The slot would fail at the same place
  // again.
  slot_is_stuck_ = ReasonOf(ended) == Reason::kDatabaseError;
  return ended;
}

absl::StatusOr<uint64_t> Follower::PrepareSlot(Connection& stream, const std::string& name,
                                               bool lasting, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto slot, upstream_.Ask(stop, [&](Connection& connection) {
    return FindSlot(connection, name);
  }));
  if (slot && slot->active)
    return Fail(
        Reason::kBusy,
        "another connection is using slot {}; datasets of one database must spell its URL alike",
        name);
  if (slot && lasting && !slot->lost && !slot_is_stuck_) return slot->confirmed;
  RETURN_IF_ERROR(
      upstream_.Ask(stop, [&](Connection& connection) { return DropSlot(connection, name); }));
  slot_is_stuck_ = false;
  upstream_.NoteEnded("the slot is being created, which waits for open transactions to end",
                      /*obstacle=*/false);
  // Where the server has no cap, a slot that outlived the daemon could fill the disk.
  ASSIGN_OR_RETURN(
      const postgres::Result created,
      stream.Query(fmt::format("CREATE_REPLICATION_SLOT {} {} LOGICAL pgoutput NOEXPORT_SNAPSHOT",
                               name, lasting ? "" : "TEMPORARY")));
  return postgres::ParseOffset(created.At(0, 1));
}

absl::Status Follower::DropIdleSlot(const std::string& name, const std::stop_token& stop) {
  return upstream_.Ask(stop, [&](Connection& connection) -> absl::Status {
    ASSIGN_OR_RETURN(const auto slot, FindSlot(connection, name));
    if (!slot || slot->active) return absl::OkStatus();
    spdlog::warn("dropping_slot slot={} retained_bytes={}", name, slot->retained_bytes);
    return DropSlot(connection, name);
  });
}

void Follower::EndRun() {
  absl::MutexLock lock(&mutex_);
  end_run_.request_stop();
}

}  // namespace reckon
