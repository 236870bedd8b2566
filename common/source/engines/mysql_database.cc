#include "common/source/engines/mysql_database.h"

#include <fmt/format.h>

#include <functional>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/base/workers.h"
#include "common/source/mysql/definitions/catalog_reader.h"
#include "common/source/mysql/key_range.h"
#include "common/source/mysql/position.h"
#include "common/source/mysql/reading.h"
#include "common/source/mysql/sequences.h"
#include "common/source/mysql/stream/channel_log.h"

namespace reckon {
namespace mysql {
namespace {

// Each row has the engine and an estimate of the rows. There is none for a query.
absl::StatusOr<std::vector<Connection::TextRow>> ReadFacts(Connection& connection,
                                                           const TableName& table) {
  return connection.Query(
      "SELECT engine, table_rows FROM information_schema.tables WHERE table_schema = DATABASE() "
      "AND table_name = " +
      Literal(table.name));
}

absl::Status SetIsolation(Connection& connection, const std::string& level) {
  return connection.Query("SET SESSION TRANSACTION ISOLATION LEVEL " + level).status();
}

class MysqlDatabase final : public Database, public PartReader {
 public:
  explicit MysqlDatabase(Url url) : url_(std::move(url)) {}

  absl::Status Connect(const std::stop_token& stop) override {
    if (!idle_) {
      ASSIGN_OR_RETURN(idle_, Connection::Open(url_, stop));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& stop) override {
    std::vector<TableName> tables;
    RETURN_IF_ERROR(Run(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(const auto rows, connection.Query("SHOW FULL TABLES"));
      for (const Connection::TextRow& row : rows) {
        if (row[1] == "SEQUENCE") continue;
        tables.push_back({.schema = url_.database,
                          .name = row[0],
                          .is_user_table = row[1] == "BASE TABLE" || row[1] == "SYSTEM VERSIONED"});
      }
      return absl::OkStatus();
    }));
    return tables;
  }

  // Only a user who may read the whole database is told that a table does not exist. That holds
  // however the right was given: globally, by a pattern or through a role.
  absl::Status CheckAllTablesShow(const std::stop_token& stop) override {
    return Run(stop, [&](Connection& connection) {
      const absl::Status probe = connection.Query("SELECT 1 FROM `reckon: no such table`").status();
      if (probe.ok() || ReasonOf(probe) == Reason::kTableMissing) return absl::OkStatus();
      if (ReasonOf(probe) != Reason::kAccessDenied) return probe;
      return Fail(
          Reason::kAccessDenied,
          "the database may have tables that this user cannot see; name each table, or grant "
          "the user SELECT ON {}.*",
          Inert(Identifier(url_.database)));
    });
  }

  bool SeeUncommitted(bool on) override {
    sees_uncommitted_ = on;
    return true;
  }

  absl::StatusOr<TableInfo> Describe(const TableView& table, const std::stop_token& stop) override {
    TableInfo info;
    RETURN_IF_ERROR(Run(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(info.schema, ReadSchema(connection, table));
      ASSIGN_OR_RETURN(const auto facts, ReadFacts(connection, table.name));
      ASSIGN_OR_RETURN(info.write_mark, ReadWriteMark(connection));
      info.estimated_rows = facts.empty() ? 0 : ParseCount(facts[0][1]).value_or(0);
      return absl::OkStatus();
    }));
    return info;
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& part,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    return Ask<PartEnd>(stop, [&](Connection& connection) -> absl::StatusOr<PartEnd> {
      const std::string range = ConditionOf(request.layout.table(), part);
      ASSIGN_OR_RETURN(Statement statement, PrepareScan(connection, request, range));
      Workers workers;
      RETURN_IF_ERROR(statement.Fetch([&](RowBatch rows) {
        // A key range is only put aside, which is not worth a thread.
        if (IsBounded(part)) return consume(rows);
        return workers.Submit([&consume, batch = std::move(rows)] { return consume(batch); });
      }));
      RETURN_IF_ERROR(workers.Finish());
      RETURN_IF_ERROR(CheckSameOrder(connection, request, part));
      return PartEnd();
    });
  }

  absl::StatusOr<TableSurvey> Survey(const RowRequest& request, uint64_t estimated_rows,
                                     const std::stop_token& stop) override {
    if (!MayBeWorthDividing(request, estimated_rows)) return TableSurvey();
    return Ask<TableSurvey>(
        stop, [&](Connection& connection) { return SurveyTable(connection, request); });
  }

  absl::StatusOr<KeyCursor> FindCut(const RowRequest& request, const TablePart& range,
                                    uint64_t rows, const std::stop_token& stop) override {
    return Ask<KeyCursor>(stop, [&](Connection& connection) {
      return mysql::FindCut(connection, request, range, rows);
    });
  }

  absl::StatusOr<bool> Lookup(const RowRequest& request, std::span<const std::string_view> keys,
                              const RowConsumer& consume, const std::stop_token& stop) override {
    return Ask<bool>(stop, [&](Connection& connection) {
      return LookUpRows(connection, request, keys, consume);
    });
  }

  absl::StatusOr<v1::Position> ReadPosition(const TableView& /*table*/,
                                            const std::stop_token& stop) override {
    return Ask<v1::Position>(
        stop, [&](Connection& connection) { return mysql::ReadPosition(connection); });
  }

  PartReader* part_reader() override { return this; }
  ApplierLog* applier_log() override { return &applier_log_; }
  CatalogReader* catalog_reader() override { return catalog_reader_.get(); }

  absl::StatusOr<std::vector<LaggingSequence>> FindLaggingSequences(
      const TableName& table, const std::stop_token& stop) override {
    return Ask<std::vector<LaggingSequence>>(
        stop, [&](Connection& connection) { return ListLagging(connection, table); });
  }

  absl::StatusOr<std::vector<Obstacle>> Check(const TableName& table,
                                              const std::stop_token& stop) override {
    std::vector<Obstacle> obstacles;
    RETURN_IF_ERROR(Run(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(const auto facts, ReadFacts(connection, table));
      if (!facts.empty() &&
          (facts[0][0] == "MyISAM" || facts[0][0] == "Aria" || facts[0][0] == "MEMORY")) {
        obstacles.push_back(
            {fmt::format("{} has no snapshots, so writers wait while it is scanned", facts[0][0]),
             fmt::format("ALTER TABLE {} ENGINE = InnoDB;", Identifier(table.name))});
      }
      return absl::OkStatus();
    }));
    return obstacles;
  }

 private:
  // If `work` fails, the connection closes.
  absl::Status Run(const std::stop_token& stop, absl::FunctionRef<absl::Status(Connection&)> work) {
    std::optional<Connection> connection = std::exchange(idle_, std::nullopt);
    const auto ping = [&] {
      return mysql_ping(connection->get()) == 0 ? absl::OkStatus() : Cancelled();
    };
    if (!connection || !connection->Interruptibly(stop, ping).ok()) {
      ASSIGN_OR_RETURN(connection, Connection::Open(url_, stop));
    }
    if (sees_uncommitted_) RETURN_IF_ERROR(SetIsolation(*connection, "READ UNCOMMITTED"));
    RETURN_IF_ERROR(connection->Interruptibly(stop, [&] { return work(*connection); }));
    if (sees_uncommitted_) RETURN_IF_ERROR(SetIsolation(*connection, "REPEATABLE READ"));
    idle_ = std::move(connection);
    return absl::OkStatus();
  }

  // As Run(), for work that has an answer.
  template <typename T>
  absl::StatusOr<T> Ask(const std::stop_token& stop,
                        absl::FunctionRef<absl::StatusOr<T>(Connection&)> work) {
    absl::StatusOr<T> answer;
    RETURN_IF_ERROR(
        Run(stop, [&](Connection& connection) { return (answer = work(connection)).status(); }));
    return answer;
  }

  Url url_;
  ChannelLog applier_log_{url_};
  std::unique_ptr<CatalogReader> catalog_reader_ =
      MakeCatalogReader(std::bind_front(&MysqlDatabase::Run, this));
  std::optional<Connection> idle_;
  bool sees_uncommitted_ = false;
};

}  // namespace
}  // namespace mysql

absl::StatusOr<std::unique_ptr<Database>> OpenMysql(const std::string& url) {
  ASSIGN_OR_RETURN(mysql::Url parsed, mysql::Url::Parse(url));
  return std::make_unique<mysql::MysqlDatabase>(std::move(parsed));
}

}  // namespace reckon
