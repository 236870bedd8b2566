#include "common/source/mysql/stream/capture.h"

#include <algorithm>

#include "common/base/sha256.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/mysql/schema.h"
#include "common/source/mysql/stream/log_reader.h"

namespace reckon::mysql {
namespace {

const BinlogCapture& Downcast(const TableCapture* capture) {
  return static_cast<const BinlogCapture&>(*capture);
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
    SessionPool& sessions, InnodbListings& listings, const TableName& table, const Layout& layout,
    bool for_scan, const std::stop_token& stop) {
  std::shared_ptr<BinlogCapture> capture;
  RETURN_IF_ERROR(sessions.Run(stop, [&](Session& session) {
    capture = std::make_shared<BinlogCapture>(sessions, listings);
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

  WatchedTable watched{.keys = *std::move(keys), .counts_locks = CountsLocks(connection)};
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

absl::StatusOr<std::vector<absl::StatusOr<TableFacts>>> BinlogCapture::InspectAll(
    Session& session, InnodbListings& listings, ChangeLog::Captures captures) {
  ASSIGN_OR_RETURN(CatalogSurvey survey, CatalogSurvey::Begin(session, listings));
  std::vector<absl::StatusOr<TableFacts>> all;
  for (const TableCapture* capture : captures) {
    const absl::Status& read = all.emplace_back(Downcast(capture).FactsFrom(survey)).status();
    // Only a refusal by the server leaves the connection fit for the next table.
    if (!read.ok() && (ErrorNumberOf(read) == 0 || IsRetryable(ReasonOf(read)))) return read;
  }
  return all;
}

absl::StatusOr<TableFacts> BinlogCapture::ReadFacts(Session& session) const {
  ASSIGN_OR_RETURN(CatalogSurvey survey, CatalogSurvey::Begin(session, listings_));
  return FactsFrom(survey);
}

absl::StatusOr<TableFacts> BinlogCapture::FactsFrom(CatalogSurvey& survey) const {
  const ServerFacts& server = survey.server();
  TableFacts facts{.obstacles = server.obstacles, .is_replica = server.is_replica};
  if (!facts.obstacles.empty()) return facts;
  ASSIGN_OR_RETURN(TableCatalog catalog, RecallCatalog(survey));
  facts.catalog = Hex(BytesOf(Sha256().Add(server.history).Add(catalog.mark).Finish()));
  facts.obstacles = std::move(catalog.obstacles);
  if (!facts.obstacles.empty()) return facts;
  std::vector<QualifiedName> tables{names_.front()};
  for (const CascadingParent& parent : catalog.ancestors) tables.push_back(parent.name);
  facts.obstacles = survey.FindExclusions(tables);
  return facts;
}

absl::StatusOr<TableCatalog> BinlogCapture::RecallCatalog(CatalogSurvey& survey) const {
  if (absl::MutexLock lock(&mutex_); survey.mark() == catalog_mark_) return catalog_;
  ASSIGN_OR_RETURN(TableCatalog catalog, survey.ReadTableCatalog(names_.front()));
  absl::MutexLock lock(&mutex_);
  catalog_mark_ = catalog.is_settled && catalog.obstacles.empty() ? survey.mark() : "";
  catalog_ = catalog;
  return catalog;
}

absl::StatusOr<WriteCount> BinlogCapture::CountWrites(bool at_rest,
                                                      const std::stop_token& stop) const {
  if (watched_ == nullptr) return WriteCount{.obstacle = facts_.obstacles.front().problem};
  return sessions_.Ask(stop, [&](Session& session) -> absl::StatusOr<WriteCount> {
    ASSIGN_OR_RETURN(LogPosition position, ReadLogEnd(session.connection));
    ASSIGN_OR_RETURN(CountSheet sheet, ReadSheet(session));
    ASSIGN_OR_RETURN(WriteCount count, CountFrom(session, sheet));
    count.position = std::move(position);
    if (at_rest) RETURN_IF_ERROR(SeekRest(session, sheet, count));
    const auto have_writers_ended = [&] { return HaveWritersEnded(sheet, count); };
    RETURN_IF_ERROR(NoteSilentCommits(session, sheet, have_writers_ended, count));
    return count;
  });
}

absl::StatusOr<std::vector<WriteCount>> BinlogCapture::CountAllWrites(
    Session& session, ChangeLog::Captures captures) {
  std::set<QualifiedName> followed;
  std::set<QualifiedName> counted;
  for (const TableCapture* capture : captures) {
    const std::vector<QualifiedName>& names = Downcast(capture).names_;
    followed.insert(names.front());
    counted.insert(names.begin(), names.end());
  }
  ASSIGN_OR_RETURN(const LogPosition position, ReadLogEnd(session.connection));
  ASSIGN_OR_RETURN(CountSheet sheet,
                   CountSheet::Read(session.connection, std::move(followed), counted));
  // The times of the last commits are read once, and must be from after each look at the writers.
  std::vector<WriteCount> counts;
  std::vector<bool> have_ended;
  for (const TableCapture* capture : captures) {
    ASSIGN_OR_RETURN(counts.emplace_back(), Downcast(capture).CountFrom(session, sheet));
    counts.back().position = position;
    ASSIGN_OR_RETURN(const bool ended, Downcast(capture).HaveWritersEnded(sheet, counts.back()));
    have_ended.push_back(ended);
  }
  for (size_t i = 0; i < captures.size(); ++i) {
    const auto ended = [&]() -> absl::StatusOr<bool> { return bool{have_ended[i]}; };
    RETURN_IF_ERROR(Downcast(captures[i]).NoteSilentCommits(session, sheet, ended, counts[i]));
  }
  return counts;
}

absl::StatusOr<CountSheet> BinlogCapture::ReadSheet(Session& session) const {
  return CountSheet::Read(session.connection, {names_.front()}, {names_.begin(), names_.end()});
}

absl::StatusOr<WriteCount> BinlogCapture::CountFrom(const Session& session,
                                                    CountSheet& sheet) const {
  WriteCount count{.counter = session.server};
  uint64_t locks = 0;
  const auto add = [&](const QualifiedName& table) {
    const TableCounts* const found = sheet.CountsOf(table);
    if (found == nullptr)
      count.obstacle =
          fmt::format("the performance schema has no count for {}", Inert(table.sql()));
    const TableCounts counts = found != nullptr ? *found : TableCounts();
    count.accesses += counts.accesses;
    locks += counts.write_locks;
    return counts;
  };
  count.writes.rows = add(names_.front()).writes;
  for (const WatchedParent& parent : watched_->parents) {
    const TableCounts counts = add(parent.table.name);
    if (parent.on_delete) count.writes.rows += counts.deletes;
    if (!parent.on_update.empty()) count.writes.rows += counts.updates;
  }
  if (watched_->counts_locks) count.writes.locks = locks;
  ASSIGN_OR_RETURN(const uint64_t hiding_statements,
                   blind_spots_.CountHidingStatements(sheet, locks));
  count.counter += fmt::format(" {}", hiding_statements);
  return count;
}

absl::StatusOr<WriteCount> BinlogCapture::CountAgain(Session& session) const {
  ASSIGN_OR_RETURN(CountSheet sheet, ReadSheet(session));
  return CountFrom(session, sheet);
}

absl::Status BinlogCapture::NoteSilentCommits(
    Session& session, CountSheet& sheet,
    absl::FunctionRef<absl::StatusOr<bool>()> have_writers_ended, WriteCount& count) const {
  const auto count_again = [&]() -> absl::StatusOr<Writes> {
    ASSIGN_OR_RETURN(const WriteCount again, CountAgain(session));
    return again.writes;
  };
  ASSIGN_OR_RETURN(const uint64_t commits,
                   blind_spots_.CountSilentCommits(
                       sheet, names_.front(),
                       {count.writes, count.is_at_rest, have_writers_ended, count_again}));
  count.counter += fmt::format(" {}", commits);
  return absl::OkStatus();
}

absl::StatusOr<bool> BinlogCapture::HaveWritersEnded(CountSheet& sheet,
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
  ASSIGN_OR_RETURN(auto writers, sheet.OpenWriters(names_));
  if (!writers) return false;
  std::erase_if(*writers, [&](const auto& each) { return suspects && !suspects->contains(each); });
  absl::MutexLock lock(&mutex_);
  last_count_ = count;
  last_writers_ = *writers;
  return writers->empty();
}

absl::Status BinlogCapture::SeekRest(Session& session, CountSheet& sheet, WriteCount& count) const {
  ASSIGN_OR_RETURN(const bool have_ended, HaveWritersEnded(sheet, count));
  if (!have_ended) return absl::OkStatus();
  // Every counted write has ended, so those that are logged lie before this position. What else
  // lies before it does no harm if it wrote to other tables, which an unchanged count shows.
  ASSIGN_OR_RETURN(LogPosition after, ReadLogEnd(session.connection));
  if (after != count.position) {
    ASSIGN_OR_RETURN(const WriteCount again, CountAgain(session));
    if (again.writes != count.writes || again.counter != count.counter) return absl::OkStatus();
  }
  count.position = std::move(after);
  count.is_at_rest = true;
  return absl::OkStatus();
}

}  // namespace reckon::mysql
