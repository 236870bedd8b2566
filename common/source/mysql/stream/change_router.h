// Tells each followed table what the entries of the binary log mean for it. No I/O.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <map>
#include <memory>

#include "common/source/change_stream.h"
#include "common/source/mysql/stream/key_reader.h"

namespace reckon::mysql {

// A table whose writes can cascade into a followed one.
struct WatchedParent {
  LoggedTable table;
  bool on_delete = false;
  // Indexes of the columns whose updates cascade.
  std::vector<size_t> on_update;
};

// What to look for in the log on behalf of one table. The server's count of writes, which the log
// has to explain, covers the table's own and those of its parents that can cascade. The log
// explains all of the former. Of the latter, it explains the updates that leave `on_update` alone.
struct WatchedTable {
  KeyReader keys;
  std::vector<WatchedParent> parents;
  // The write locks on the table and its parents count too. See CountsLocks().
  bool counts_locks = false;
};

// Every row is passed on as touched, even a deleted one, and so is read from the table. That is
// right whatever else the log holds, such as rows that were rolled back to a savepoint or MariaDB's
// history of a row. Not thread-safe.
class ChangeRouter {
 public:
  using Tables = std::vector<std::shared_ptr<const WatchedTable>>;

  // The keys of prepared XA transactions take at most so much memory.
  static constexpr size_t kMaxHeldBytes = 64 << 20;

  // As ChangeStream::SetTables().
  void SetTables(Tables tables);

  // These take what comes between the sink's Begin() and its Commit().
  void Add(const WriteLock& lock, ChangeSink& sink);
  void Add(const Rows& rows, ChangeSink& sink);
  void Add(const LoggedStatement& statement, ChangeSink& sink);
  void Add(const End& end, ChangeSink& sink);

 private:
  struct Route {
    size_t table = 0;
    // Null for the table's own rows.
    const WatchedParent* parent = nullptr;
  };

  // What some rows mean for one table.
  struct Effect {
    // Each with its size before it. Only an XA transaction's are kept here.
    ByteWriter keys;
    Writes writes;
    std::string doubt;
  };

  // What an XA transaction has written to the tables that were followed at the time.
  struct Held {
    std::shared_ptr<const Tables> tables;
    std::map<size_t, Effect> effects;
    size_t bytes = 0;
  };

  // Has `add` work out the effect on each table that a write to `written` concerns. That is passed
  // on at once, or held until an XA transaction is decided.
  void ForEachRoute(const TableMap& written, bool is_xa, ChangeSink& sink,
                    absl::FunctionRef<void(const Route&, Effect&)> add);
  void AddOwnRows(size_t table, const Rows& rows, Effect& effect, ChangeSink& sink);
  void AddParentRows(const WatchedParent& parent, const Rows& rows, Effect& effect);
  void Hold(std::string_view key, Effect& effect);
  void Release(const Held& held, bool is_committed, ChangeSink& sink);
  static void Pass(size_t table, const Effect& effect, ChangeSink& sink);

  std::shared_ptr<const Tables> tables_ = std::make_shared<Tables>();
  std::vector<KeyReader> readers_;
  // By the name of the table that is written, without its database.
  absl::flat_hash_map<std::string, std::vector<Route>> routes_;
  RowSplitter splitter_;
  // The transaction that is under way, and those that are prepared, by their ids.
  Held current_;
  std::map<std::string, Held> prepared_;
  size_t held_bytes_ = 0;
};

}  // namespace reckon::mysql
