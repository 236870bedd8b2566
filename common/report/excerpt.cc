#include "common/report/excerpt.h"

#include <algorithm>

namespace reckon {
namespace {

constexpr size_t kLeadBytes = 40;

size_t CharacterStart(std::string_view text, size_t offset) {
  while (offset > 0 && offset < text.size() && (text[offset] & 0xC0) == 0x80) --offset;
  return std::min(offset, text.size());
}

}  // namespace

std::string Excerpt(std::string_view text, size_t first_difference, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const size_t start =
      CharacterStart(text, first_difference - std::min(first_difference, kLeadBytes));
  const size_t end = CharacterStart(text, start + max_bytes);
  return (start > 0 ? "…" : "") + std::string(text.substr(start, end - start)) +
         (end < text.size() ? "…" : "");
}

}  // namespace reckon
