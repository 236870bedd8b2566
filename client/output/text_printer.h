#pragma once

#include <string>

#include "client/output/format.h"

namespace reckon {

// The report for people. Whatever comes from a database is printed inert.
class TextPrinter final : public Printer {
 public:
  explicit TextPrinter(bool is_undo) : is_undo_(is_undo) {}

  void Print(const v1::Job& job) override;
  void Print(const v1::Rows& rows) override;
  void Print(const v1::Summary& summary) override;
  void Print(const Tally& tally) override;

 private:
  bool is_undo_;
  // Empty unless a daemon's job is printed.
  std::string job_;
  // Whether rows of the current table have been printed.
  bool in_table_ = false;
};

// Leaves standard output alone. The summaries, and the rows that block replication, go to standard
// error as text.
class SummaryPrinter : public Printer {
 public:
  using Printer::Print;
  void Print(const v1::Rows& rows) override;
  void Print(const v1::Summary& summary) override;
  void Print(const Tally& tally) override;
};

// Such as "orders on replica". Empty if both are.
std::string SubjectOf(const std::string& table, const std::string& peer);

// Such as "orders on replica: different (2 changed, 1 missing)".
std::string VerdictLine(const v1::Summary& summary);

}  // namespace reckon
