#include <absl/strings/escaping.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "common/base/text.h"
#include "common/row/format.h"
#include "common/row/json.h"
#include "common/source/jsonl/row_parser.h"
#include "common/source/parquet/arrow_schema.h"
#include "common/source/parquet/footer.h"
#include "tests/fuzz/target.h"

namespace reckon::fuzz {
namespace {

// RapidJSON is the judge, except of what it cannot read.
void CheckAgainstRapidJson(std::string_view line) {
  const auto ignore = [](const JsonPart&) { return absl::OkStatus(); };
  const absl::Status split = ForEachJsonPart(line, JsonPart::Kind::kObject, ignore);
  rapidjson::MemoryStream stream(line.data(), line.size());
  rapidjson::BaseReaderHandler<> handler;
  const rapidjson::ParseResult parsed =
      rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag>(stream, handler);
  if (parsed.Code() == rapidjson::kParseErrorNumberTooBig) return;
  const bool is_json = !parsed.IsError() && stream.Tell() == line.size() && IsUtf8(line);
  Require(!split.ok() || is_json, "only JSON is accepted");
  // It lets the second half of a surrogate pair stand alone.
  const bool is_plain = line.starts_with('{') && line.size() < kMaxJsonDepth &&
                        line.find("\\u") == std::string_view::npos;
  Require(split.ok() || !is_json || !is_plain, "every object is accepted");
}

// The first byte picks the type that the column `v` is read as, and the rest is the file.
void RunJsonLines(std::string_view input) {
  ByteReader in(input);
  const auto choice = in.Fixed<uint8_t>();
  CheckAgainstRapidJson(in.rest().substr(0, in.rest().find('\n')));

  constexpr int kKinds = static_cast<int>(Kind::kJson) + 1;
  const Type type{static_cast<Kind>(choice % 16 % kKinds), (choice & 0x10) != 0};
  Rules rules{.types = {{"v", type}}};
  if (type == Type{Kind::kTimestamp}) rules.epochs["v"] = EpochUnit::kMillis;
  const Schema schema{
      {{.name = "id", .form = Form::kJsonMember}, {.name = "v", .form = Form::kJsonMember}}, {0}};
  const Layout layout = Layout::Make(schema, rules).value();
  const TableView table{
      .options = {.escape = choice >= 0x80 ? Escape::kBackslash : Escape::kUnknown}};
  const RowRequest request{table, layout};
  const absl::StatusOr<RowBatch> rows =
      jsonl::RowParser(request, {}).Parse({std::string(in.rest())});
  for (size_t i = 0; rows.ok() && i < rows->size(); ++i) {
    ByteWriter row;
    if (!layout.Convert((*rows)[i], row).ok()) continue;
    const std::vector<Value> values = SplitValues(row.view());
    Require(values.size() == 2, "a row has one value for each column");
    FormatValue(values.back());
  }
}

Seeds JsonLinesSeeds() {
  return {"\x09{\"id\": 1, \"v\": \"a\\u00e9\\ud83d\\ude42\\n\"}\r\n\n{\"v\": null}",
          "\x01{\"id\":-0.5e+400,\"v\":true}\n{\"id\":NaN,\"v\":\"1,234.5\"}",
          "\x02{\"v\":1700000000123.4567}\n{\"v\":\"2030-01-02T03:04:05.123456789+01:00\"}",
          "\x07{\"v\":\"\\\\x00ff\"}\n{\"v\":\"a\\\\x00\\\\xFF\"}",
          "\x08{\"v\":{\"b\":[1,{}],\"a\":1e999}}\n{\"v\":\"[1]\"}",
          "\x11{\"v\":[[1,-Infinity],[null,\"2\"]]}",
          "\x80{\"v\":\"a\\\\\"b\\\\\\\\\"}"};
}

void RunParquetFooter(std::string_view input) {
  const absl::StatusOr<parquet::Footer> footer = parquet::Footer::Parse(input);
  if (!footer.ok()) return;
  const absl::StatusOr<parquet::Footer> plain = parquet::Footer::Parse(footer->plain_bytes);
  Require(
      plain.ok() && plain->rows == footer->rows && plain->columns.size() == footer->columns.size(),
      "the footer with plain types has the same rows and columns");
}

// An INT96, and a list of timestamps in nanoseconds.
Seeds ParquetFooterSeeds() {
  return {FromHex("1504"
                  "195c"
                  "480172150400"
                  "1506250218016100"
                  "35021801621502150600"
                  "350418016c150200"
                  "150425021801656c8c111c3c0000000000"
                  "1602"
                  "190c00")
              .value()};
}

// The footer holds it in base64, through which the fuzzer would not find its way.
void RunArrowSchema(std::string_view input) {
  const std::vector<std::optional<int>> units =
      parquet::DurationUnitsIn(absl::Base64Escape({input.data(), input.size()}));
  Require(units.size() <= input.size(), "a schema has no more fields than bytes");
  for (const std::optional<int> unit : units)
    Require(!unit || (*unit <= 0 && *unit >= -9), "a unit is from seconds to nanoseconds");
}

// A duration in seconds, and a list of them in nanoseconds.
Seeds ArrowSchemaSeeds() {
  return {FromHex("ffffffffd00000001000000000000a000c000600050008000a000000000104000c00000008000800"
                  "000004000800000004000000020000007000000004000000a8ffffff0000010c140000001c000000"
                  "040000000100000014000000010000006c0000000400040004000000d4ffffff0000011210000000"
                  "180000000400000000000000040000006974656d00000000caffffff000003001000140008000600"
                  "07000c00000010001000000000000112100000001800000004000000000000000100000064000600"
                  "08000600060000000000000000000000")
              .value()};
}

}  // namespace

std::vector<Target> TypedFileTargets() {
  return {{"jsonl", RunJsonLines, JsonLinesSeeds},
          {"parquet", RunParquetFooter, ParquetFooterSeeds},
          {"arrow", RunArrowSchema, ArrowSchemaSeeds}};
}

}  // namespace reckon::fuzz
