#pragma once

#include "client/output/format.h"

namespace reckon {

// The report for programs, as docs/commands.md describes it.
class JsonlPrinter final : public Printer {
 public:
  void Print(const v1::Job& job) override;
  void Print(const v1::Rows& rows) override;
  void Print(const v1::Summary& summary) override;
  void Print(const Tally& tally) override;
};

}  // namespace reckon
