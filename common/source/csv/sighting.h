#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>

namespace reckon::csv {

// Gives the number of the line at hand. That takes a count of line ends, so it is seldom called.
using LineNumber = absl::FunctionRef<uint64_t()>;

// The first line on which something was seen, if it was.
class Sighting {
 public:
  explicit operator bool() const { return line_ != kNever; }
  uint64_t line() const { return line_; }

  // Lines come in their order.
  void Note(LineNumber line) {
    if (line_ == kNever) line_ = line();
  }
  // Takes that of another part of the file.
  void Merge(Sighting other) { line_ = std::min(line_, other.line_); }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  uint64_t line_ = kNever;
};

}  // namespace reckon::csv
