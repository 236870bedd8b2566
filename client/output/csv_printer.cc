#include "client/output/csv_printer.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "common/base/text.h"
#include "common/report/report.h"
#include "common/report/report_text.h"

namespace reckon {
namespace {

// After a leading quote mark, a spreadsheet runs no formula.
std::string TextCell(const std::string& text) {
  const std::string inert = Inert(text);
  const std::string_view start =
      std::string_view(inert).substr(std::min(inert.find_first_not_of(' '), inert.size()));
  const bool runs = std::ranges::any_of(std::array{"=", "+", "-", "@", "＝", "＋", "－", "＠"},
                                        [&](const char* sign) { return start.starts_with(sign); });
  return (runs ? "\"'" : "\"") + absl::StrReplaceAll(inert, {{"\"", "\"\""}}) + '"';
}

// NULL is an empty cell without quotes.
std::string ValueCell(const v1::Value& value) {
  if (value.kind() == "null") return "";
  return value.kind() == "number" &&
                 value.text().find_first_not_of("0123456789.", 1) == std::string::npos
             ? value.text()
             : TextCell(value.text());
}

// The cells of the source and the target. Backslashes are left as they are, unless that would make
// an escape on one side look like the same characters on the other.
std::string DifferenceCells(v1::Value source, v1::Value target) {
  if (ValueCell(source) == ValueCell(target)) {
    for (v1::Value* value : {&source, &target})
      absl::StrReplaceAll({{"\\", "\\\\"}}, value->mutable_text());
  }
  return ValueCell(source) + ',' + ValueCell(target);
}

}  // namespace

CsvPrinter::CsvPrinter() { WriteOutput("table,peer,change,key,copies,column,source,target\n"); }

void CsvPrinter::Print(const v1::Rows& rows) {
  SummaryPrinter::Print(rows);
  for (const v1::Row& row : rows.rows()) {
    const std::string start =
        fmt::format("{},{},{},{},{}", TextCell(rows.table()), TextCell(rows.peer()),
                    ChangeText(row), TextCell(KeyText(row)), std::max<uint64_t>(row.copies(), 1));
    if (row.columns().empty()) WriteOutput(start + ",,,\n");
    for (const v1::ColumnDifference& column : row.columns()) {
      WriteOutput(fmt::format("{},{},{}\n", start, TextCell(column.column()),
                              DifferenceCells(column.source(), column.target())));
    }
  }
}

void CsvPrinter::Print(const v1::Summary& summary) {
  SummaryPrinter::Print(summary);
  const auto cell = [](const std::string& text) { return text.empty() ? "" : TextCell(text); };
  for (const v1::DefinitionDifference& each : summary.definitions()) {
    WriteOutput(fmt::format("{},{},definition_{},{},1,,{},{}\n", TextCell(summary.table()),
                            TextCell(summary.peer()), NameOf(each.change()),
                            TextCell(each.kind() + " " + each.name()), cell(each.source()),
                            cell(each.target())));
  }
}

}  // namespace reckon
