#include "common/source/postgres/postgres_database.h"

#include "common/base/clock.h"
#include "common/source/postgres/position.h"
#include "common/source/postgres/sliced_scan.h"

namespace reckon {
namespace postgres {
namespace {

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string url) : sessions_(std::move(url)) {}

  absl::StatusOr<std::vector<TableName>> ListTables(const std::stop_token& stop) override {
    return sessions_.Run(stop, postgres::ListTables);
  }

  absl::StatusOr<TableInfo> Describe(const TableName& name, const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(Table table, sessions_.Run(stop, [&](Connection& connection) {
      return DescribeTable(connection, name);
    }));
    return std::move(table.info);
  }

  absl::StatusOr<std::string> Scan(const TableName& name, const Layout& layout,
                                   const ScanOptions& options, const RowConsumer& consume,
                                   const std::stop_token& stop) override {
    ASSIGN_OR_RETURN(const uint64_t offset, sessions_.Run(stop, ReadOffsetIfShown));
    const bool sliced = (options.pace.short_snapshots || options.pace.rows_per_second > 0) &&
                        !layout.table().key.empty();
    RETURN_IF_ERROR(sliced ? ScanInSlices(sessions_, name, layout, options, consume, stop)
                           : ScanAtOnce(name, layout, options, consume, stop));
    return offset == 0 ? "" : FormatOffset(offset);
  }

  absl::StatusOr<bool> Lookup(const TableName& name, const Layout& layout,
                              std::span<const std::string_view> keys, const RowConsumer& consume,
                              const std::stop_token& stop) override {
    return sessions_.Once(stop, [&](Connection& connection) {
      return LookUpRows(connection, name, layout, keys, consume);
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

  absl::StatusOr<v1::Position> ReadPosition(const TableName& name,
                                            const std::stop_token& stop) override {
    return sessions_.Run(
        stop, [&](Connection& connection) { return postgres::ReadPosition(connection, name); });
  }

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
  absl::Status ScanAtOnce(const TableName& name, const Layout& layout, const ScanOptions& options,
                          const RowConsumer& consume, const std::stop_token& stop) {
    return sessions_.Once(stop, [&](Connection& connection) -> absl::Status {
      ASSIGN_OR_RETURN(const Table table, Hold(connection, name, layout));
      const Selection selection = Select(name, table, layout, options.with_versions);
      TupleDecoder decoder(selection.formats, consume);
      Throttle throttle(options.pace, stop);
      RETURN_IF_ERROR(CopyTuples(connection, selection.query, [&](ByteWriter tuples, size_t count) {
        RETURN_IF_ERROR(decoder.Submit(std::move(tuples)));
        return throttle.Pay(count);
      }));
      return decoder.Finish();
    });
  }

  Sessions sessions_;
};

}  // namespace
}  // namespace postgres

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url) {
  RETURN_IF_ERROR(postgres::CheckUrl(url));
  return std::make_unique<postgres::PostgresDatabase>(url);
}

}  // namespace reckon
