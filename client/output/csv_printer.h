#pragma once

#include "client/output/text_printer.h"

namespace reckon {

// The differing rows for a spreadsheet, one line for each column that differs.
class CsvPrinter final : public SummaryPrinter {
 public:
  CsvPrinter();

  using SummaryPrinter::Print;
  void Print(const v1::Rows& rows) override;
  // A line for each definition that differs.
  void Print(const v1::Summary& summary) override;
};

}  // namespace reckon
