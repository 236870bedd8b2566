#include "common/source/sqlite/sqlite_database.h"

#include <filesystem>

#include "common/source/file_mark.h"
#include "common/source/sqlite/definitions.h"
#include "common/source/sqlite/readers.h"
#include "common/source/sqlite/reading.h"
#include "common/source/sqlite/scanning.h"

namespace reckon {
namespace sqlite {
namespace {

// A virtual table's shadow tables hold its storage, whose layout differs between equal copies.
// A full-text index's external content may be named like one, but the module did not create it.
constexpr const char* kTablesQuery = R"(
  SELECT t.name, t.type IN ('table', 'virtual') OR
         (t.type = 'shadow' AND t.name LIKE '%content' AND s.sql NOT LIKE 'CREATE TABLE ''%'),
         t.type = 'shadow'
  FROM pragma_table_list t JOIN sqlite_schema s ON s.name = t.name AND s.type <> 'trigger'
  WHERE t.schema = 'main' AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\')";

// A commit changes the time or the size of the file or of its log. A reader may leave an empty log.
std::string WriteMark(const std::string& path) {
  std::error_code error;
  const std::string file = std::filesystem::canonical(path, error);
  struct stat log = StatusOfFile(file + "-wal");
  // A reader that runs as root sets the log's owner again, and with it this time.
  log.st_ctim = {};
  return FileMark(StatusOfFile(file)) + FileMark(log);
}

class SqliteDatabase final : public Database, public PartReader {
 public:
  explicit SqliteDatabase(std::string path) : path_(std::move(path)) {}

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const auto connection, Connection::Open(path_, stop));
    ASSIGN_OR_RETURN(const auto rows, connection->Query(kTablesQuery));
    std::vector<TableName> tables;
    for (const Connection::TextRow& row : rows) {
      tables.push_back({.schema = "main",
                        .name = row[0],
                        .is_user_table = row[1] == "1",
                        .is_partition = row[2] == "1"});
    }
    return tables;
  }

  absl::StatusOr<TableInfo> Describe(const TableView& table, const std::stop_token& stop) override {
    return readers_.Run(stop, [&](Connection& connection) {
      absl::StatusOr<TableInfo> info = DescribeTable(connection, table);
      if (info.ok()) info->write_mark = WriteMark(path_);
      return info;
    });
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& part,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    return readers_.Run(
        stop, [&](Connection& connection) { return ScanRows(connection, request, part, consume); });
  }

  absl::StatusOr<TableSurvey> Survey(const RowRequest& request, uint64_t estimated_rows,
                                     const std::stop_token& stop) override {
    // For so few rows it is not worth asking whether the file is in WAL mode.
    if (estimated_rows > 0 && estimated_rows < kMinRowsToDivide)
      return TableSurvey{.reads_block_writers = true};
    return readers_.Run(stop, [&](Connection& connection) {
      return SurveyTable(connection, request, estimated_rows);
    });
  }

  absl::StatusOr<KeyCursor> FindCut(const RowRequest& request, const TablePart& range,
                                    uint64_t rows, const std::stop_token& stop) override {
    return readers_.Run(stop, [&](Connection& connection) {
      return sqlite::FindCut(connection, request, range, rows);
    });
  }

  absl::Status ScanPieces(const RowRequest& request, const std::any& snapshot, PieceQueue& queue,
                          const RowConsumer& consume, const std::stop_token& stop) override {
    return sqlite::ScanPieces([&] { return Connection::Open(path_, stop); }, request, snapshot,
                              queue, consume);
  }

  absl::StatusOr<bool> Lookup(const RowRequest& request, std::span<const std::string_view> keys,
                              const RowConsumer& consume, const std::stop_token& stop) override {
    return readers_.Run(stop, [&](Connection& connection) {
      return LookUpRows(connection, request, keys, consume);
    });
  }

  absl::StatusOr<v1::Position> ReadPosition(const TableView& /*table*/,
                                            const std::stop_token& /*stop*/) override {
    v1::Position position;
    position.set_engine(v1::Position::ENGINE_FILE);
    position.set_write_mark(WriteMark(path_));
    return position;
  }

  PartReader* part_reader() override { return this; }
  CatalogReader* catalog_reader() override { return catalog_reader_.get(); }

 private:
  std::string path_;
  Readers readers_{path_};
  std::unique_ptr<CatalogReader> catalog_reader_ = MakeCatalogReader(path_);
};

}  // namespace
}  // namespace sqlite

std::unique_ptr<Database> OpenSqlite(std::string path) {
  return std::make_unique<sqlite::SqliteDatabase>(std::move(path));
}

}  // namespace reckon
