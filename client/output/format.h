#pragma once

#include <absl/time/time.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "common/base/status.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// kSummaryOnly prints to standard error, and leaves standard output to a repair's script.
enum class Format { kText, kJsonl, kCsv, kSummaryOnly };

struct ReportOptions {
  Format format = Format::kText;
  // The most rows that are printed for one table. All are counted.
  uint64_t limit = UINT64_MAX;
  // The source's values are then those from before a repair.
  bool is_undo = false;
};

// What a run says about itself, in its closing line.
struct RunNotes {
  std::vector<std::string> left_out;
  // It looked only at what an earlier report had left open.
  bool partial = false;
  // There is nothing wrong with its having had no table to look at.
  bool may_be_empty = false;

  // The rest are set by a repair.
  bool is_plan = false;
  std::string script;
  std::string undo_log;
  absl::Duration writing_time;
  // For each sequence that was moved, by name, the key that its next value is now past.
  std::map<std::string, int64_t> moved_sequences;

  // Adds those that `left_out` does not have yet.
  template <typename Texts>
  void LeaveOut(const Texts& texts) {
    for (const std::string& text : texts) {
      if (std::ranges::count(left_out, text) == 0) left_out.push_back(text);
    }
  }
};

// As diff(1) has them.
enum ExitStatus { kExitSame = 0, kExitDifferent = 1, kExitIncomplete = 2 };

// How many comparisons ended each way.
struct Tally {
  uint64_t same = 0;
  uint64_t different = 0;
  uint64_t incomplete = 0;
  // The run as a whole failed, which counts as one of the incomplete.
  bool failed = false;
  // The tables, with their peers, that replication does not carry.
  std::set<std::string> not_replicated;
  RunNotes notes;
};

// Writes a report to standard output.
class Printer {
 public:
  virtual ~Printer() = default;

  virtual void Print(const v1::Job& /*job*/) {}
  virtual void Print(const v1::Rows& rows) = 0;
  virtual void Print(const v1::Summary& summary) = 0;
  // The last call.
  virtual void Print(const Tally& tally) = 0;
};

// Errors stay with the stream, for FlushOutput() to find.
void WriteOutput(std::string_view text);
// Fails if any output so far was lost.
absl::Status FlushOutput();
// Prints to standard error after the program's name, with control characters escaped.
void PrintError(std::string_view message);

}  // namespace reckon
