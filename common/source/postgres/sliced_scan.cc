#include "common/source/postgres/sliced_scan.h"

#include <fmt/format.h>

#include "common/base/clock.h"
#include "common/base/text.h"

namespace reckon::postgres {
namespace {

constexpr uint64_t kFirstSliceRows = 1000;
// Slices double until they reach one of these.
constexpr absl::Duration kSliceTime = absl::Milliseconds(250);
constexpr size_t kSliceBytes = 8 << 20;
// A slice is held in memory. One that outgrows this is given up, and read again in smaller ones.
constexpr size_t kMaxSliceBytes = 64 << 20;

struct Slice {
  std::vector<FieldFormat> formats;
  std::vector<ByteWriter> tuples;
  uint64_t rows = 0;
  size_t bytes = 0;
  // The values of the last key, as SQL. Empty for the last slice.
  std::vector<std::string> end;
};

// That the key is above `bound`, or else at most that, in the order of its own index.
std::string KeyBound(const Table& table, std::span<const std::string> columns, bool above,
                     std::span<const std::string> bound) {
  const std::vector<size_t>& key = table.info.schema.key;
  const auto is_plain = [&](size_t column) {
    return table.columns[column].operator_schema == "pg_catalog" &&
           !table.columns[column].is_polymorphic;
  };
  // The index serves a comparison of rows best, but that names one operator for all columns.
  if (std::ranges::all_of(key, is_plain)) {
    return fmt::format("({}) OPERATOR(pg_catalog.{}) ({})", fmt::join(columns, ", "),
                       above ? ">" : "<=", fmt::join(bound, ", "));
  }
  const auto compare = [&](size_t i, const char* sign) {
    return table.columns[key[i]].Compared(columns[i], sign) + bound[i];
  };
  std::string condition = compare(key.size() - 1, above ? ">" : "<=");
  for (size_t i = key.size() - 1; i-- > 0;) {
    condition = fmt::format("{} AND ({} OR {})", compare(i, above ? ">=" : "<="),
                            compare(i, above ? ">" : "<"), condition);
  }
  return condition;
}

// Reads the first `rows` rows after the key `start`, or from the beginning if that is empty.
absl::StatusOr<Slice> ReadSlice(Connection& connection, const TableName& name, const Layout& layout,
                                bool with_versions, std::span<const std::string> start,
                                uint64_t rows) {
  ASSIGN_OR_RETURN(const Table table, Hold(connection, name, layout));
  std::vector<std::string> parts;
  for (const std::string& column : layout.table().KeyNames())
    parts.push_back("t." + SqlIdentifier(column));
  const std::string key = fmt::format("{}", fmt::join(parts, ", "));
  std::string condition = start.empty() ? "true" : KeyBound(table, parts, /*above=*/true, start);

  Slice slice;
  ASSIGN_OR_RETURN(const Result last,
                   connection.Query(fmt::format(
                       "SELECT {0} FROM {1} t WHERE {2} ORDER BY {0} OFFSET {3} LIMIT 1", key,
                       name.sql(), condition, rows - 1)));
  if (last.rows() > 0) {
    for (int i = 0; i < std::ssize(parts); ++i) {
      slice.end.push_back(connection.Literal(last.At(0, i)) +
                          "::" + table.columns[layout.table().key[i]].base_type);
    }
    condition += " AND " + KeyBound(table, parts, /*above=*/false, slice.end);
  }
  Selection selection = Select(name, table, layout, with_versions);
  slice.formats = std::move(selection.formats);
  RETURN_IF_ERROR(CopyTuples(connection, selection.query + " AND " + condition,
                             [&](ByteWriter tuples, size_t count) {
                               slice.rows += count;
                               slice.bytes += tuples.size();
                               slice.tuples.push_back(std::move(tuples));
                               return slice.bytes <= kMaxSliceBytes || rows == 1
                                          ? absl::OkStatus()
                                          : Fail(Reason::kScanInterrupted, "a slice is too large");
                             }));
  return slice;
}

}  // namespace

absl::Status ScanInSlices(Sessions& sessions, const TableName& name, const Layout& layout,
                          const ScanOptions& options, const RowConsumer& consume,
                          const std::stop_token& stop) {
  Throttle throttle(options.pace, stop);
  std::optional<TupleDecoder> decoder;
  std::vector<std::string> start;
  uint64_t rows = kFirstSliceRows;
  do {
    const absl::Time began = SteadyNow();
    rows = std::min(rows, throttle.burst());
    ASSIGN_OR_RETURN(Slice slice, sessions.Run(stop, [&](Connection& connection) {
      absl::StatusOr<Slice> read =
          ReadSlice(connection, name, layout, options.with_versions, start, rows);
      if (!read.ok()) rows = rows / 4 + 1;
      return read;
    }));
    const bool small = SteadyNow() - began < kSliceTime && slice.bytes < kSliceBytes;
    rows = small ? 2 * rows : rows * 3 / 4 + 1;
    if (!decoder || slice.formats != decoder->formats()) {
      if (decoder) RETURN_IF_ERROR(decoder->Finish());
      decoder.emplace(slice.formats, consume);
    }
    for (ByteWriter& tuples : slice.tuples) RETURN_IF_ERROR(decoder->Submit(std::move(tuples)));
    RETURN_IF_ERROR(throttle.Pay(slice.rows));
    start = std::move(slice.end);
  } while (!start.empty());
  return decoder->Finish();
}

}  // namespace reckon::postgres
