#include "common/source/csv/escapes.h"

#include <absl/strings/ascii.h>

namespace reckon::csv {
namespace {

using namespace std::string_view_literals;

// After a backslash, each of these stands for the control character at the same place below. A
// space, a line end or a punctuation mark stands for itself.
constexpr std::string_view kLetters = "0btnvfrZ";
constexpr std::string_view kControls = "\0\b\t\n\v\f\r\x1a"sv;

}  // namespace

bool IsWellEscaped(std::string_view cell) {
  if (cell == kEscapedNull) return true;
  for (size_t at = cell.find('\\'); at != std::string_view::npos; at = cell.find('\\', at + 2)) {
    if (at + 1 == cell.size()) return false;
    const char next = cell[at + 1];
    if (!absl::ascii_ispunct(next) && !absl::ascii_isspace(next) &&
        kLetters.find(next) == std::string_view::npos)
      return false;
  }
  return true;
}

void Unescape(std::string_view cell, std::string& out) {
  out.clear();
  for (size_t at = 0; at < cell.size(); ++at) {
    if (cell[at] != '\\' || at + 1 == cell.size()) {
      out += cell[at];
      continue;
    }
    const size_t letter = kLetters.find(cell[++at]);
    out += letter == std::string_view::npos ? cell[at] : kControls[letter];
  }
}

}  // namespace reckon::csv
