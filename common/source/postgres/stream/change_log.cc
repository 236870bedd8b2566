#include "common/source/postgres/stream/change_log.h"

#include <algorithm>
#include <atomic>
#include <set>
#include <span>
#include <utility>

#include "common/source/detached.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/stream/capture.h"
#include "common/source/postgres/stream/patrol.h"
#include "common/source/postgres/stream/publication.h"
#include "common/source/postgres/stream/slot_stream.h"

namespace reckon::postgres {
namespace {

using CapturePtr = std::shared_ptr<const PostgresCapture>;

// What would keep it from being followed after a promotion is best known before.
ServerFindings FindingsOnStandby(const ServerInspection& server) {
  ServerFindings findings{
      .notes = {{"the database is a standby, so it is scanned until it is promoted"}},
      .has_stream = false};
  for (const Obstacle& obstacle : std::span(server.obstacles).subspan(1))
    findings.notes.push_back({"it would be scanned even then: " + obstacle.problem, obstacle.fix});
  return findings;
}

class PostgresLog final : public ChangeLog {
 public:
  PostgresLog(const std::string& url, const FollowerSettings& settings)
      : url_(url),
        settings_(settings),
        sessions_(url),
        patrol_(sessions_, settings.max_retained_bytes) {}

  bool Includes(const LogPosition& later, const LogPosition& earlier) const override {
    return later.offset() >= earlier.offset();
  }
  std::string Format(const LogPosition& position) const override {
    return FormatOffset(position.offset());
  }
  uint64_t BytesBetween(const LogPosition& from, const LogPosition& to) const override {
    return to.offset() - std::min(to.offset(), from.offset());
  }
  std::optional<uint64_t> SharedOffset(const LogPosition& position) const override {
    return position.offset();
  }

  absl::StatusOr<Connected> Connect(const std::function<void(std::string)>& on_wait,
                                    const std::stop_token& stop) override {
    // After a failover behind one address, older connections may still reach the old server.
    sessions_.CloseIdle();
    ASSIGN_OR_RETURN(const std::string name, Name(stop));
    ASSIGN_OR_RETURN(const ServerInspection server, Inspect(stop));
    if (!server.obstacles.empty()) {
      // Nothing would advance the slot, and on a demoted primary it stops VACUUM on the new one.
      if (server.is_standby || !server.caps_slots) RETURN_IF_ERROR(DropIdleSlot(name, stop));
      return server.obstacles.front();
    }
    ASSIGN_OR_RETURN(std::set<std::string> publications, ListNeededPublications(stop));
    // A stream needs a publication even while no table can be followed.
    if (server.has_publication || (publications.empty() && server.may_publish))
      publications.insert(name);
    if (publications.empty()) {
      RETURN_IF_ERROR(DropIdleSlot(name, stop));
      return CannotPublish(name);
    }
    ASSIGN_OR_RETURN(Connection connection, OpenReplication(url_, stop));
    if (publications.contains(name)) {
      RETURN_IF_ERROR(sessions_.Ask(
          stop, [&](Connection& catalog) { return EnsurePublication(catalog, name); }));
    }
    {
      absl::MutexLock lock(&mutex_);
      publications_ = publications;
    }
    slot_lasts_ = server.caps_slots;
    ASSIGN_OR_RETURN(const uint64_t confirmed, PrepareSlot(connection, name, on_wait, stop));
    return OpenSlotStream(std::move(connection), {name, confirmed, std::move(publications)},
                          sessions_, slot_is_stuck_);
  }

  absl::StatusOr<std::shared_ptr<const TableCapture>> Capture(
      const TableName& table, const Layout& layout, bool may_prepare,
      const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const std::string name, Name(stop));
    const auto describe = [&](Connection& connection) {
      return DescribeForFollowing(connection, inspector_, name, table, layout);
    };
    ASSIGN_OR_RETURN(TableDescription description, sessions_.Ask(stop, describe));
    // While this lives, ReleaseUnused() leaves alone what is published below.
    const CapturePtr capture = Register(name, description);
    const std::vector<Leaf>& leaves = capture->description().inspection.leaves;
    if (!may_prepare || !capture->uses_own_publication() || capture->needs_new_stream() ||
        !capture->facts().obstacles.empty() || std::ranges::all_of(leaves, &Leaf::published))
      return capture;
    const absl::Status published = sessions_.Ask(
        stop, [&](Connection& connection) { return Publish(connection, name, leaves); });
    if (published.ok()) {
      ASSIGN_OR_RETURN(description, sessions_.Ask(stop, describe));
    }
    if (!std::ranges::all_of(description.inspection.leaves, &Leaf::published)) {
      description.inspection.facts.obstacles.push_back(
          {published.ok() ? "its partitions changed while it was being published"
                          : MessageOf(published)});
    }
    return Register(name, std::move(description));
  }

  absl::StatusOr<std::vector<absl::StatusOr<TableFacts>>> InspectAll(
      Captures captures, const std::stop_token& stop) override {
    std::vector<Inspector::Request> requests;
    for (const TableCapture* capture : captures)
      requests.push_back(static_cast<const PostgresCapture*>(capture)->request());
    ASSIGN_OR_RETURN(auto inspections, InspectTables(requests, stop));
    std::vector<absl::StatusOr<TableFacts>> all;
    for (absl::StatusOr<TableInspection>& each : inspections)
      each.ok() ? all.emplace_back(std::move(each->facts)) : all.emplace_back(each.status());
    return all;
  }

  absl::StatusOr<LogPosition> ReadPosition(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const uint64_t offset, sessions_.Ask(stop, ReadOffset));
    return LogPosition::AtOffset(offset);
  }

  // Without the privilege for this, the server flushes by itself within seconds.
  void Hasten(const LogPosition& position, const std::stop_token& stop) override {
    sessions_
        .Ask(stop, [&](Connection& connection) { return FlushLog(connection, position.offset()); })
        .IgnoreError();
  }

  absl::StatusOr<bool> MayGoOn(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const ServerInspection server, Inspect(stop));
    const std::set<std::string> named = publications();
    ASSIGN_OR_RETURN(const Result existing, sessions_.Ask(stop, [&](Connection& connection) {
      return connection.Query("SELECT FROM pg_catalog.pg_publication WHERE pubname = ANY ($1)",
                              {ArrayOf(std::vector(named.begin(), named.end()))});
    }));
    return server.obstacles.empty() && existing.rows() == std::ssize(named) &&
           (server.caps_slots || !slot_lasts_);
  }

  absl::StatusOr<ServerFindings> Check(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const ServerInspection server, Inspect(stop));
    if (server.is_standby) return FindingsOnStandby(server);
    ServerFindings findings{.obstacles = server.obstacles};
    ASSIGN_OR_RETURN(findings.claim, Name(stop));
    if (!server.caps_slots) {
      findings.notes.push_back(
          {"the server does not cap the WAL of a slot, so the slot is temporary, and each restart "
           "means a scan",
           "ALTER SYSTEM SET max_slot_wal_keep_size = '10GB'; SELECT pg_reload_conf();"});
    }
    return findings;
  }

  Footprint Patrol(const std::stop_token& stop) override {
    // A server that shuts down waits for its stream, and in its smart mode for every session. It
    // tells them nothing, and only turns new ones away.
    const auto is_closed = [url = url_] { return IsClosedToClients(url); };
    if (RunDetached(absl::InfiniteDuration(), stop, is_closed).value_or(false)) {
      sessions_.CloseIdle();
      return {.is_shutting_down = true};
    }
    const absl::StatusOr<std::string> name = Name(stop);
    return name.ok() ? patrol_.MakeRound(*name, stop) : Footprint();
  }

  void ReleaseUnused(const std::stop_token& stop) override {
    std::set<std::string> tables;
    for (const CapturePtr& capture : captures()) tables.insert(capture->description().name.sql());
    inspector_.KeepOnly(tables);
    const absl::StatusOr<std::string> name = Name(stop);
    if (!name.ok() || !publications().contains(*name)) return;
    const auto list_needed = [this] {
      std::set<uint32_t> needed;
      for (const CapturePtr& capture : captures()) {
        if (!capture->uses_own_publication()) continue;
        for (const Leaf& leaf : capture->description().inspection.leaves) needed.insert(leaf.id);
      }
      return needed;
    };
    sessions_
        .Ask(stop,
             [&](Connection& catalog) { return UnpublishAllBut(catalog, *name, list_needed); })
        .IgnoreError();
  }

  void Leave(const std::stop_token& stop) override {
    if (publications().empty() || slot_lasts_) return;
    const std::string name = Name(stop).value_or("");
    const auto orphans = sessions_.Ask(stop, [&](Connection& connection) {
      return ListOrphans(connection, name, /*is_leaving=*/true);
    });
    if (!orphans.ok() || std::ranges::count(*orphans, name) == 0) return;
    sessions_.Ask(stop, [&](Connection& connection) { return DropPublication(connection, name); })
        .IgnoreError();
  }

  absl::StatusOr<std::vector<std::string>> RemoveTraces(const std::stop_token& stop) override {
    std::string name;
    if (!settings_.node.empty()) {
      ASSIGN_OR_RETURN(name, Name(stop));
    }
    return sessions_.Ask(stop,
                         [&](Connection& connection) { return RemoveFollowing(connection, name); });
  }

 private:
  // That of this follower's slot and publication.
  absl::StatusOr<std::string> Name(const std::stop_token& stop) {
    if (absl::MutexLock lock(&mutex_); !name_.empty()) return name_;
    ASSIGN_OR_RETURN(const std::string name, sessions_.Ask(stop, [&](Connection& connection) {
      return NameFor(connection, settings_.node, settings_.seed);
    }));
    absl::MutexLock lock(&mutex_);
    return name_ = name;
  }

  absl::StatusOr<ServerInspection> Inspect(const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::string name, Name(stop));
    return sessions_.Ask(stop,
                         [&](Connection& connection) { return InspectServer(connection, name); });
  }

  absl::StatusOr<std::vector<absl::StatusOr<TableInspection>>> InspectTables(
      std::span<const Inspector::Request> requests, const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const std::string name, Name(stop));
    auto together = sessions_.Ask(stop, [&](Connection& connection) {
      return inspector_.InspectAll(connection, name, requests);
    });
    if (together.ok() || IsRetryable(ReasonOf(together.status())) || stop.stop_requested())
      return together;
    // One table, such as one in a schema that may no longer be used, has failed them all.
    std::vector<absl::StatusOr<TableInspection>> all;
    for (const Inspector::Request& request : requests) {
      all.push_back(sessions_.Ask(stop, [&](Connection& connection) {
        return inspector_.Inspect(connection, name, request);
      }));
      if (!all.back().ok() && IsRetryable(ReasonOf(all.back().status())))
        return all.back().status();
    }
    return all;
  }

  // A stream's publications are fixed when it starts, so it takes those of every known table.
  absl::StatusOr<std::set<std::string>> ListNeededPublications(const std::stop_token& stop) {
    const std::vector<CapturePtr> known = captures();
    std::vector<Inspector::Request> requests;
    for (const CapturePtr& capture : known)
      requests.push_back({capture->description().name, capture->description().layout});
    ASSIGN_OR_RETURN(const auto inspections, InspectTables(requests, stop));
    std::set<std::string> needed;
    for (const absl::StatusOr<TableInspection>& now : inspections) {
      if (now.ok() && now->facts.obstacles.empty()) needed.insert(now->publication);
    }
    return needed;
  }

  // Keeps the slot or makes a new one, and returns the offset from which it has every commit.
  absl::StatusOr<uint64_t> PrepareSlot(Connection& replication, const std::string& name,
                                       const std::function<void(std::string)>& on_wait,
                                       const std::stop_token& stop) {
    ASSIGN_OR_RETURN(const auto slot, sessions_.Ask(stop, [&](Connection& connection) {
      return FindSlot(connection, name);
    }));
    if (slot && slot->active) {
      return Fail(
          Reason::kBusy,
          "another connection is using slot {}; datasets of one database must spell its URL alike",
          name);
    }
    if (slot && slot_lasts_ && !slot->lost && !slot_is_stuck_) return slot->confirmed;
    RETURN_IF_ERROR(DropIdleSlot(name, stop));
    slot_is_stuck_ = false;
    on_wait("the slot is being created, which waits for open transactions to end");
    // Where the server has no cap, a slot that outlived the daemon could fill the disk.
    ASSIGN_OR_RETURN(const Result created,
                     replication.Query(fmt::format(
                         "CREATE_REPLICATION_SLOT {} {} LOGICAL pgoutput NOEXPORT_SNAPSHOT", name,
                         slot_lasts_ ? "" : "TEMPORARY")));
    return ParseOffset(created.At(0, 1));
  }

  absl::Status DropIdleSlot(const std::string& name, const std::stop_token& stop) {
    return sessions_.Ask(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(const auto slot, FindSlot(connection, name));
      return slot && !slot->active ? DropSlot(connection, name) : absl::OkStatus();
    });
  }

  CapturePtr Register(const std::string& name, TableDescription description) {
    absl::MutexLock lock(&mutex_);
    const bool needs_new_stream = !publications_.contains(description.inspection.publication);
    auto capture = std::make_shared<PostgresCapture>(sessions_, inspector_, name,
                                                     std::move(description), needs_new_stream);
    std::erase_if(captures_, [](const auto& each) { return each.expired(); });
    captures_.push_back(capture);
    return capture;
  }

  std::vector<CapturePtr> captures() const {
    absl::MutexLock lock(&mutex_);
    std::vector<CapturePtr> living;
    for (const auto& each : captures_) {
      if (CapturePtr capture = each.lock()) living.push_back(std::move(capture));
    }
    return living;
  }

  std::set<std::string> publications() const {
    absl::MutexLock lock(&mutex_);
    return publications_;
  }

  const std::string url_;
  const FollowerSettings settings_;
  SharedSessions sessions_;
  Inspector inspector_;
  // Only the one thread that calls Patrol() uses it.
  SlotPatrol patrol_;
  std::atomic<bool> slot_lasts_ = false;
  std::atomic<bool> slot_is_stuck_ = false;

  mutable absl::Mutex mutex_;
  std::string name_ ABSL_GUARDED_BY(mutex_);
  // Those of the latest stream.
  std::set<std::string> publications_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<const PostgresCapture>> captures_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

std::unique_ptr<ChangeLog> OpenChangeLog(const std::string& url, const FollowerSettings& settings) {
  return std::make_unique<PostgresLog>(url, settings);
}

}  // namespace reckon::postgres
