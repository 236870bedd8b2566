#include "common/source/mysql/stream/capture.h"

#include <algorithm>

#include "common/base/sha256.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/log_reader.h"
#include "common/source/mysql/stream/open_transactions.h"
#include "common/source/mysql/stream/server_facts.h"

namespace reckon::mysql {
namespace {

// The last column counts reads too.
constexpr std::string_view kCountQuery = R"(
  SELECT {}, count_star FROM performance_schema.table_io_waits_summary_by_table
  WHERE object_type = 'TABLE' AND object_schema = {} AND object_name = {})";

// Adds one table's part. `writes` is a sum of the performance schema's columns.
absl::Status AddCount(Connection& connection, const QualifiedName& table, std::string_view writes,
                      WriteCount& count) {
  ASSIGN_OR_RETURN(const auto rows,
                   connection.Query(fmt::format(kCountQuery, writes, Literal(table.database),
                                                Literal(table.name))));
  if (rows.empty())
    count.obstacle = fmt::format("the performance schema has no count for {}", Inert(table.sql()));
  for (const Connection::TextRow& row : rows) {
    ASSIGN_OR_RETURN(const uint64_t written, ParseCount(row[0]));
    ASSIGN_OR_RETURN(const uint64_t accessed, ParseCount(row[1]));
    count.writes += written;
    count.accesses += accessed;
  }
  return absl::OkStatus();
}

// Empty if rows can be found in the log and read again by this key.
std::string ProblemWithKey(const LoggedTable& table, const Layout& layout) {
  const auto key = std::span(layout.read_order()).first(layout.key_width());
  if (!std::ranges::is_permutation(key, layout.table().key))
    return "it is compared by another key than its own, which alone is sure to be logged and "
           "unique";
  for (const size_t column : key) {
    if (table.columns[column].meaning != LoggedColumn::Meaning::kFloat) continue;
    return fmt::format("the key's column {} holds floats, by which no query is sure to find a row",
                       Quoted(table.columns[column].name));
  }
  return "";
}

absl::StatusOr<WatchedParent> WatchParent(Connection& connection, const CascadingParent& parent) {
  WatchedParent watched{.on_delete = parent.on_delete};
  ASSIGN_OR_RETURN(watched.table, DescribeLoggedTable(connection, parent.name));
  // The catalog lists only the columns that the user may read, and this refuses if there are
  // others.
  RETURN_IF_ERROR(connection.Query("SELECT * FROM " + parent.name.sql() + " LIMIT 0").status());
  for (size_t i = 0; i < watched.table.columns.size(); ++i) {
    if (parent.on_update.contains(FoldCase(watched.table.columns[i].name)))
      watched.on_update.push_back(i);
  }
  if (watched.on_update.size() == parent.on_update.size()) return watched;
  return Fail(Reason::kSchemaChanged, "the columns of {} changed", Inert(parent.name.sql()));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const BinlogCapture>> BinlogCapture::Make(
    SessionPool& sessions, const TableName& table, const Layout& layout, bool for_scan,
    const std::stop_token& stop) {
  std::shared_ptr<BinlogCapture> capture;
  RETURN_IF_ERROR(sessions.Run(stop, [&](Session& session) {
    capture = std::make_shared<BinlogCapture>(sessions);
    return capture->Describe(session, table, layout);
  }));
  absl::ReleasableMutexLock lock(&capture->mutex_);
  const absl::Duration blind_for = capture->catalog_.blind_for;
  lock.Release();
  if (for_scan && capture->watched_ != nullptr) Sleep(blind_for, stop);
  return capture;
}

absl::Status BinlogCapture::Describe(Session& session, const TableName& table,
                                     const Layout& layout) {
  Connection& connection = session.connection;
  ASSIGN_OR_RETURN(const LoggedTable named, DescribeLoggedTable(connection, {.name = table.name}));
  names_ = {named.name};
  // In this order, a change while the table is being described shows as another catalog later.
  ASSIGN_OR_RETURN(facts_, ReadFacts(session));
  if (!facts_.obstacles.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Schema schema, ReadSchema(connection, TableView{table}));
  RETURN_IF_ERROR(CheckUnchanged(layout, schema));
  ASSIGN_OR_RETURN(LoggedTable logged, DescribeLoggedTable(connection, named.name));
  absl::StatusOr<KeyReader> keys = KeyReader::Make(std::move(logged), layout);
  if (!keys.ok() && ReasonOf(keys.status()) != Reason::kIncompatible) return keys.status();
  std::string problem =
      keys.ok() ? ProblemWithKey(keys->table(), layout) : MessageOf(keys.status());
  if (!problem.empty()) {
    facts_.obstacles.push_back({std::move(problem)});
    return absl::OkStatus();
  }

  WatchedTable watched{.keys = *std::move(keys), .lock_weight = LockWeight(connection)};
  ASSIGN_OR_RETURN(const auto ancestors, ListCascadingAncestors(connection, named.name));
  for (const CascadingParent& parent : ancestors) {
    ASSIGN_OR_RETURN(watched.parents.emplace_back(), WatchParent(connection, parent));
    names_.push_back(parent.name);
  }
  watched_ = std::make_shared<WatchedTable>(std::move(watched));
  return absl::OkStatus();
}

absl::StatusOr<TableFacts> BinlogCapture::Inspect(const std::stop_token& stop) const {
  return sessions_.Ask(stop, [&](Session& session) { return ReadFacts(session); });
}

absl::StatusOr<TableFacts> BinlogCapture::ReadFacts(Session& session) const {
  ASSIGN_OR_RETURN(ServerFacts server, ReadServerFacts(session));
  TableFacts facts{.obstacles = std::move(server.obstacles), .is_replica = server.is_replica};
  if (!facts.obstacles.empty()) return facts;
  ASSIGN_OR_RETURN(TableCatalog catalog,
                   RecallCatalog(session.connection, server.history + server.definitions_mark));
  facts.catalog = Hex(BytesOf(Sha256().Add(server.history).Add(catalog.mark).Finish()));
  facts.obstacles = std::move(catalog.obstacles);
  if (!facts.obstacles.empty()) return facts;
  std::vector<QualifiedName> tables{names_.front()};
  for (const CascadingParent& parent : catalog.ancestors) tables.push_back(parent.name);
  ASSIGN_OR_RETURN(facts.obstacles, FindExclusions(session.connection, tables));
  return facts;
}

absl::StatusOr<TableCatalog> BinlogCapture::RecallCatalog(Connection& connection,
                                                          std::string mark) const {
  {
    absl::MutexLock lock(&mutex_);
    if (mark == catalog_mark_) return catalog_;
  }
  // A statement moves the mark as it starts. If none is running after the mark was read, then all
  // that it counts have ended, and the catalog holds until it moves again.
  ASSIGN_OR_RETURN(const bool may_change, MayBeChangingDefinitions(connection));
  ASSIGN_OR_RETURN(TableCatalog catalog, ReadTableCatalog(connection, names_.front()));
  absl::MutexLock lock(&mutex_);
  catalog_mark_ = may_change || !catalog.obstacles.empty() ? "" : std::move(mark);
  catalog_ = catalog;
  return catalog;
}

absl::StatusOr<WriteCount> BinlogCapture::CountWrites(bool at_rest,
                                                      const std::stop_token& stop) const {
  if (watched_ == nullptr) return WriteCount{.obstacle = facts_.obstacles.front().problem};
  return sessions_.Ask(stop, [&](Session& session) -> absl::StatusOr<WriteCount> {
    ASSIGN_OR_RETURN(LogPosition position, ReadLogEnd(session.connection));
    ASSIGN_OR_RETURN(WriteCount count, ReadCount(session));
    count.position = std::move(position);
    if (at_rest) RETURN_IF_ERROR(SeekRest(session, count));
    RETURN_IF_ERROR(NoteSilentCommits(session, count));
    return count;
  });
}

absl::StatusOr<WriteCount> BinlogCapture::ReadCount(Session& session) const {
  WriteCount count{.counter = session.server};
  RETURN_IF_ERROR(AddCount(session.connection, names_.front(), "count_write", count));
  for (const WatchedParent& parent : watched_->parents) {
    const std::string writes = fmt::format("{} + {}", parent.on_delete ? "count_delete" : "0",
                                           parent.on_update.empty() ? "0" : "count_update");
    RETURN_IF_ERROR(AddCount(session.connection, parent.table.name, writes, count));
  }
  ASSIGN_OR_RETURN(const uint64_t locks, CountWriteLocks(session.connection, names_));
  count.writes += locks * watched_->lock_weight;
  ASSIGN_OR_RETURN(const uint64_t hiding_statements,
                   blind_spots_.CountHidingStatements(session.connection, locks));
  count.counter += fmt::format(" {}", hiding_statements);
  return count;
}

absl::Status BinlogCapture::NoteSilentCommits(Session& session, WriteCount& count) const {
  const auto have_writers_ended = [&] { return HaveWritersEnded(session.connection, count); };
  const auto count_again = [&]() -> absl::StatusOr<uint64_t> {
    ASSIGN_OR_RETURN(const WriteCount again, ReadCount(session));
    return again.writes;
  };
  ASSIGN_OR_RETURN(const uint64_t commits,
                   blind_spots_.CountSilentCommits(
                       session.connection, names_.front(),
                       {count.writes, count.is_at_rest, have_writers_ended, count_again}));
  count.counter += fmt::format(" {}", commits);
  return absl::OkStatus();
}

absl::StatusOr<bool> BinlogCapture::HaveWritersEnded(Connection& connection,
                                                     const WriteCount& count) const {
  // A transaction that began after the count had reached its value has added nothing to it.
  std::optional<std::set<std::string>> suspects;
  {
    absl::MutexLock lock(&mutex_);
    if (count.counter == last_count_.counter && count.writes == last_count_.writes &&
        count.accesses >= last_count_.accesses)
      suspects = last_writers_;
  }
  if (suspects && suspects->empty()) return true;
  ASSIGN_OR_RETURN(auto writers, ListOpenWriters(connection, names_));
  if (!writers) return false;
  std::erase_if(*writers, [&](const auto& each) { return suspects && !suspects->contains(each); });
  absl::MutexLock lock(&mutex_);
  last_count_ = count;
  last_writers_ = *writers;
  return writers->empty();
}

absl::Status BinlogCapture::SeekRest(Session& session, WriteCount& count) const {
  ASSIGN_OR_RETURN(const bool have_ended, HaveWritersEnded(session.connection, count));
  if (!have_ended) return absl::OkStatus();
  // Every counted write has ended, so those that are logged lie before this position. What else
  // lies before it does no harm if it wrote to other tables, which an unchanged count shows.
  ASSIGN_OR_RETURN(LogPosition after, ReadLogEnd(session.connection));
  if (after != count.position) {
    ASSIGN_OR_RETURN(const WriteCount again, ReadCount(session));
    if (again.writes != count.writes || again.counter != count.counter) return absl::OkStatus();
  }
  count.position = std::move(after);
  count.is_at_rest = true;
  return absl::OkStatus();
}

}  // namespace reckon::mysql
