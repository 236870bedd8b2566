#include "common/source/engines/postgres_database.h"

#include "common/base/clock.h"
#include "common/base/signals.h"
#include "common/base/text.h"
#include "common/source/dense_keys.h"
#include "common/source/postgres/definitions/catalog_reader.h"
#include "common/source/postgres/key_range.h"
#include "common/source/postgres/pieces.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/reading.h"
#include "common/source/postgres/sessions.h"
#include "common/source/postgres/subscription_log.h"

namespace reckon {
namespace postgres {
namespace {

// Reads the rows whose keys are in the range. Returns false, having read none, unless the key's
// type compares exactly with integers.
absl::StatusOr<bool> CopyRange(Connection& connection, const RowRequest& request, IntegerRange keys,
                               const RowConsumer& consume) {
  ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection, request));
  const size_t key = request.layout.read_order().front();
  const ColumnAccess& access = table.columns[key];
  const Format format = access.format.format;
  if (access.is_computed || access.operator_schema.empty() ||
      (format != Format::kInt4 && format != Format::kInt8 && format != Format::kNumeric))
    return false;
  const std::string column = "t." + SqlIdentifier(request.layout.table().columns[key].name);
  Selection selection = Select(request, table);
  selection.query += fmt::format(" AND {}{} AND {}{}", access.Compared(column, ">="), keys.first,
                                 access.Compared(column, "<="), keys.last);
  RETURN_IF_ERROR(CopyRows(connection, selection, consume));
  return true;
}

class PostgresDatabase final : public Database, public PartReader {
 public:
  explicit PostgresDatabase(std::string url) : sessions_(std::move(url)) {}

  absl::Status Connect(const std::stop_token& stop) override { return sessions_.Open(stop); }

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& stop) override {
    return sessions_.Run(stop, postgres::ListTables);
  }

  absl::StatusOr<TableInfo> Describe(const TableView& view, const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(Table table, sessions_.Run(stop, [&](Connection& connection) {
      return DescribeTable(connection, view);
    }));
    return std::move(table.info);
  }

  absl::StatusOr<PartEnd> Scan(const RowRequest& request, const TablePart& part,
                               const RowConsumer& consume, const std::stop_token& stop) override {
    RETURN_IF_ERROR(sessions_.Once(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(const Table table, LockAndDescribe(connection, request));
      ASSIGN_OR_RETURN(const std::string range, PrepareKeyRange(connection, request, table, part));
      Selection selection = Select(request, table);
      selection.query += range;
      return CopyRows(connection, selection, consume);
    }));
    return PartEnd();
  }

  // The estimate is missing or old too often, and the table's size takes one small query.
  absl::StatusOr<TableSurvey> Survey(const RowRequest& request, uint64_t /*estimated_rows*/,
                                     const std::stop_token& stop) override {
    return sessions_.Run(stop, [&](Connection& connection) -> absl::StatusOr<TableSurvey> {
      ASSIGN_OR_RETURN(const uint64_t offset, ReadOffsetIfShown(connection));
      ASSIGN_OR_RETURN(TableSurvey survey, SurveyTable(connection, request));
      if (offset != 0) survey.position = FormatOffset(offset);
      return survey;
    });
  }

  absl::StatusOr<KeyCursor> FindCut(const RowRequest& request, const TablePart& range,
                                    uint64_t rows, const std::stop_token& stop) override {
    return sessions_.Once(stop, [&](Connection& connection) {
      return postgres::FindCut(connection, request, range, rows);
    });
  }

  absl::Status ScanPieces(const RowRequest& request, const std::any& snapshot, PieceQueue& queue,
                          const RowConsumer& consume, const std::stop_token& stop) override {
    return sessions_.Once(stop, [&](Connection& connection) {
      return CopyPieces(connection, request, snapshot, queue, consume);
    });
  }

  absl::StatusOr<bool> Lookup(const RowRequest& request, std::span<const std::string_view> keys,
                              const RowConsumer& consume, const std::stop_token& stop) override {
    const std::optional<IntegerRange> range = DenseRangeOf(keys, request.layout);
    return sessions_.Once(stop, [&](Connection& connection) -> absl::StatusOr<bool> {
      ASSIGN_OR_RETURN(const bool is_copied,
                       range ? CopyRange(connection, request, *range, consume) : false);
      return is_copied ? true : LookUpRows(connection, request, keys, consume);
    });
  }

  absl::StatusOr<bool> AwaitWriters(const TableName& name, absl::Duration patience,
                                    const std::stop_token& stop) override {
    const auto list = [&](Connection& connection) { return ListWriters(connection, name); };
    const absl::Time start = SteadyNow();
    ASSIGN_OR_RETURN(std::vector<std::string> waited_for, sessions_.Run(stop, list));
    while (!waited_for.empty()) {
      const absl::Duration waited = SteadyNow() - start;
      if (waited >= patience) return false;
      if (!Sleep(std::clamp(waited / 2, absl::Milliseconds(1), absl::Milliseconds(100)), stop))
        return Cancelled();
      ASSIGN_OR_RETURN(const std::vector<std::string> open, sessions_.Run(stop, list));
      std::erase_if(waited_for, [&](const std::string& writer) {
        return std::ranges::count(open, writer) == 0;
      });
    }
    return true;
  }

  absl::StatusOr<v1::Position> ReadPosition(const TableView& view,
                                            const std::stop_token& stop) override {
    return sessions_.Run(
        stop, [&](Connection& connection) { return postgres::ReadPosition(connection, view); });
  }

  PartReader* part_reader() override { return this; }
  ApplierLog* applier_log() override { return &applier_log_; }
  CatalogReader* catalog_reader() override { return catalog_reader_.get(); }

  absl::StatusOr<std::vector<LaggingSequence>> FindLaggingSequences(
      const TableName& name, const std::stop_token& stop) override {
    return sessions_.Run(stop, [&](Connection& connection) {
      return postgres::FindLaggingSequences(connection, name);
    });
  }

  absl::StatusOr<std::vector<Obstacle>> Check(const TableName& name,
                                              const std::stop_token& stop) override {
    return sessions_.Run(stop,
                         [&](Connection& connection) { return CheckAccess(connection, name); });
  }

 private:
  Sessions sessions_;
  SubscriptionLog applier_log_{sessions_};
  std::unique_ptr<CatalogReader> catalog_reader_ = MakeCatalogReader(sessions_);
};

}  // namespace
}  // namespace postgres

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url) {
  RETURN_IF_ERROR(postgres::CheckUrl(url));
  return std::make_unique<postgres::PostgresDatabase>(url);
}

}  // namespace reckon
