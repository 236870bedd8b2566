// What an engine provides so that a daemon can follow its tables. server/follow uses it like this:
//
//   1. ChangeLog::Connect() gives a ChangeStream. Stored state is kept if the stream still has
//      everything that came after it. Then the stream is started, and one thread reads it.
//   2. To build a table's state, ChangeLog::Capture() describes the table and the stream is told to
//      bring its changes. Once earlier commits are visible, the table is scanned. The changes that
//      arrived meanwhile are applied over the scan.
//   3. A comparison waits until the stream has passed ChangeLog::ReadPosition(), and then checks
//      the table's facts and, where the log may be incomplete, its count of writes.
#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/base/status.h"
#include "common/row/hasher.h"
#include "common/source/log_position.h"
#include "common/source/table_capture.h"

namespace reckon {

struct Transaction {
  // A position that the stream includes once it has brought all of this transaction, and not
  // before. So does every position that the server gives after the commit, and none from before.
  LogPosition position;
  absl::Time commit_time;
  // It was made on this server, and not brought by replication.
  bool is_local = true;
  // For an engine that has shared offsets: who brought it, and where it ends in the source's log.
  std::string origin;
  uint64_t source_offset = 0;
};

// Receives committed transactions in the order of their commits, each as Begin(), its changes and
// Commit(). A transaction may be of any size, since the receiver stores it in parts.
//
// Changes that may yet be rolled back, such as those of a prepared XA transaction, are for the
// stream to hold until their commit. If it cannot, it calls Doubt() at the commit instead.
//
// `table` is an index into the latest ChangeStream::SetTables(). Keys and rows are stored values in
// the layout's read_order(), as in a RowBatch, and need to last only until the call returns.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  // It may call ChangeStream::SetTables(), so look at the tables only after it has returned.
  virtual void Begin(Transaction transaction) = 0;
  virtual void Commit() = 0;

  // The row now has exactly these values.
  virtual void Put(size_t table, std::string_view row) = 0;
  // The row with this key was written. It is looked up in the table once the commit is visible.
  virtual void Touch(size_t table, std::string_view key) = 0;
  // The row was deleted, or is about to be put or touched under another key.
  virtual void Remove(size_t table, std::string_view key) = 0;
  virtual void Truncate(size_t table) = 0;

  // This transaction accounts for so many more of WriteCount::writes. Call it for any transaction
  // that the server counts, even one that changes no row.
  virtual void CountWrites(size_t table, Writes writes) = 0;

  // Rows may have changed that the log does not name, as by a statement or a cascade. The state is
  // still followed, but counts as current only up to its last proof, and a comparison that needs
  // more scans the table. `why` goes into status, after "it is scanned because". For a table that
  // needs no proof, this is the same as Spoil().
  virtual void Doubt(size_t table, std::string why) = 0;
  // The state cannot be kept current, as when the table's changes can no longer be decoded. It
  // turns stale, and is built again at once.
  virtual void Spoil(size_t table, absl::Status cause) = 0;
};

// One connection to a database's log. After a failure it is dropped, and another one is made. So
// what would fail again at the same place must spoil tables instead. Not thread-safe.
class ChangeStream {
 public:
  using Tables = std::vector<std::shared_ptr<const TableCapture>>;

  virtual ~ChangeStream() = default;

  // Stands for the server and its history. State is kept only while this stays the same, so it must
  // change with a failover, a restore, or a reset of the log.
  virtual std::string history() const = 0;
  // Whether the log still has every transaction after this position of the same history.
  virtual bool Retains(const LogPosition& position) const = 0;

  // Begins at or before `from`, which it retains and which position() once gave. If that is empty,
  // no stored state needs the past, and it begins no later than the present. Call it once, before
  // any of what follows.
  virtual absl::Status Start(const LogPosition& from) = 0;

  // The tables whose changes are wanted. It is never called after a transaction's first change.
  virtual void SetTables(Tables tables) = 0;

  // Passes on what comes next, or returns false if nothing comes within `patience`. It returns
  // after about one message of the server's, even within a transaction, so that the receiver can
  // store what it has. With `is_awaited`, someone is waiting for position() to advance.
  virtual absl::StatusOr<bool> Read(absl::Duration patience, bool is_awaited, ChangeSink& sink) = 0;

  // Includes exactly the transactions that have been passed on whole or skipped. It must reach
  // each ChangeLog::ReadPosition() without a further write, also over log that concerns no table.
  virtual LogPosition position() const = 0;

  // Waits until a new read of the database shows every transaction for which Touch() has been
  // called, including the one that is under way.
  virtual absl::Status AwaitVisible(const std::stop_token& stop) = 0;

  // The server need not keep the log before this position. It is called every few seconds, and
  // sooner if the server wants_release().
  virtual absl::Status Release(const LogPosition& /*stored*/) { return absl::OkStatus(); }
  virtual bool wants_release() const { return false; }
};

// Who follows. What an engine leaves in the database is named after it.
struct FollowerSettings {
  // Empty stands for every node, and serves only ChangeLog::RemoveTraces().
  std::string node;
  Seed seed{};
  // The most log that following may hold back on a server that has no such limit of its own.
  uint64_t max_retained_bytes = UINT64_MAX;
};

// What `reckon check` says about following a database.
struct ServerFindings {
  // The settings and grants that are missing.
  std::vector<Obstacle> obstacles;
  // What is worth knowing, and does not stand in the way.
  std::vector<Obstacle> notes;
  // False if there is no point in looking at its tables.
  bool has_stream = true;
  // Names what following takes up on the server, where two followers cannot share that.
  std::string claim;
};

// What following is doing to a database.
struct Footprint {
  // The log that the server keeps for this follower. Nothing if it keeps none, or does not say.
  std::optional<uint64_t> retained_bytes;
  // The tables whose updates fail because of something that following has set up.
  std::vector<std::string> blocked_tables;
  // The stream does harm, and must be ended.
  bool must_end_stream = false;
  // The server is waiting for its connections to close.
  bool is_shutting_down = false;
};

// The log of one database, as one follower sees it. It connects when first used, and again after a
// failure. Thread-safe, and it holds no lock while it waits for the server.
class ChangeLog : public LogOrder {
 public:
  // An obstacle lasts until someone changes the database's set-up. `stop` also ends every wait of
  // the stream, which this must outlive. `on_wait` hears why connecting may take long.
  using Connected = std::variant<std::unique_ptr<ChangeStream>, Obstacle>;
  virtual absl::StatusOr<Connected> Connect(const std::function<void(std::string)>& on_wait,
                                            const std::stop_token& stop) = 0;

  // Describes a table. What stands in the way is no failure, but shows in the capture's facts.
  // Only with `may_prepare` does it change the database. The caller has its own objections to a
  // layout without a key or with a converted one, and to a filter.
  virtual absl::StatusOr<std::shared_ptr<const TableCapture>> Capture(
      const TableName& table, const Layout& layout, bool may_prepare,
      const std::stop_token& stop) = 0;

  // These give, in order, what Inspect() and CountWrites(at_rest = false) of each capture would.
  // They are called every few seconds and for each comparison, for thousands of tables. So an
  // engine should ask nothing for a single table, unless that has changed.
  using Captures = std::span<const TableCapture* const>;
  virtual absl::StatusOr<std::vector<absl::StatusOr<TableFacts>>> InspectAll(
      Captures captures, const std::stop_token& stop) {
    std::vector<absl::StatusOr<TableFacts>> all;
    for (const TableCapture* capture : captures) all.push_back(capture->Inspect(stop));
    return all;
  }
  virtual absl::StatusOr<std::vector<WriteCount>> CountAllWrites(Captures captures,
                                                                 const std::stop_token& stop) {
    std::vector<WriteCount> all;
    for (const TableCapture* capture : captures) {
      ASSIGN_OR_RETURN(all.emplace_back(), capture->CountWrites(/*at_rest=*/false, stop));
    }
    return all;
  }

  // Includes every commit that readers can see.
  virtual absl::StatusOr<LogPosition> ReadPosition(const std::stop_token& stop) = 0;

  // Waits until a new read shows every transaction that the position includes, and returns whether
  // that came about in time. An engine needs this only if Database::AwaitWriters() does not do it.
  virtual absl::StatusOr<bool> AwaitVisible(const LogPosition& /*position*/,
                                            absl::Duration /*patience*/,
                                            const std::stop_token& /*stop*/) {
    return true;
  }

  // A comparison has been waiting for the stream to reach this position. Failures do not matter.
  virtual void Hasten(const LogPosition& /*position*/, const std::stop_token& /*stop*/) {}

  // Called each second while a stream runs. False ends it, and Connect() then says why.
  virtual absl::StatusOr<bool> MayGoOn(const std::stop_token& stop) = 0;

  // For `reckon check`. It changes nothing.
  virtual absl::StatusOr<ServerFindings> Check(const std::stop_token& stop) = 0;

  // The rest is for an engine that leaves something in the database.

  // Called every two seconds, with or without a stream. It may remove what does harm.
  virtual Footprint Patrol(const std::stop_token& /*stop*/) { return {}; }
  // Undoes the preparations that no living capture needs.
  virtual void ReleaseUnused(const std::stop_token& /*stop*/) {}
  // The daemon is stopping, and its stream is gone. Removes what a restart could not use.
  virtual void Leave(const std::stop_token& /*stop*/) {}
  // For `reckon unfollow`. Returns a sentence on each thing that it found.
  virtual absl::StatusOr<std::vector<std::string>> RemoveTraces(const std::stop_token& /*stop*/) {
    return std::vector<std::string>();
  }
};

}  // namespace reckon
