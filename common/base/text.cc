#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <simdjson.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

namespace reckon {
namespace {

const utf8proc_uint8_t* Unsigned(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// The text under utf8proc's options, or as it is if it is not UTF-8.
std::string Mapped(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto length = utf8proc_map(Unsigned(text), std::ssize(text), &mapped,
                                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, &std::free);
  return length < 0 ? std::string(text) : std::string(mapped, mapped + length);
}

// The length of the first character as a reader sees it, such as a letter with its accents. It is
// zero if the text does not begin with UTF-8.
size_t GraphemeBytes(std::string_view text) {
  size_t end = 0;
  for (int32_t previous = 0, point = 0, state = 0; end < text.size(); previous = point) {
    const auto length =
        utf8proc_iterate(Unsigned(text) + end, std::ssize(text.substr(end)), &point);
    if (length < 0 || (end > 0 && utf8proc_grapheme_break_stateful(previous, point, &state))) break;
    end += length;
  }
  return end;
}

// Whether a terminal acts on it, or shows it as nothing, as a plain space or as an empty box.
bool IsHidden(int32_t point) {
  constexpr int32_t kBlankBraille = 0x2800;
  const utf8proc_property_t& property = *utf8proc_get_property(point);
  switch (property.category) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CN:
    case UTF8PROC_CATEGORY_CO:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
      return true;
    case UTF8PROC_CATEGORY_ZS:
      return point != ' ';
    default:
      return property.ignorable != 0 || point == kBlankBraille;
  }
}

// Replaces each byte that is not UTF-8 with \xNN. If there is a way to `spell` code points, it also
// replaces those that are hidden, and the accents of a character that is not in its usual form
// (NFC), since that looks just like the one that is.
std::string Rewrite(std::string_view text, std::string (*spell)(int32_t)) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
  if (spell == nullptr ? IsUtf8(text) : std::ranges::all_of(text, is_plain))
    return std::string(text);
  std::string out;
  while (!text.empty()) {
    std::string_view grapheme = text.substr(0, GraphemeBytes(text));
    if (grapheme.empty()) out += fmt::format("\\x{:02x}", *Unsigned(text));
    text.remove_prefix(std::max<size_t>(grapheme.size(), 1));
    const bool is_unusual = spell != nullptr && grapheme.size() > 1 &&
                            Mapped(grapheme, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != grapheme;
    for (int32_t point = 0; !grapheme.empty();) {
      const auto length = utf8proc_iterate(Unsigned(grapheme), std::ssize(grapheme), &point);
      const bool is_spelled = spell != nullptr && (IsHidden(point) || (is_unusual && length > 1));
      out += is_spelled ? spell(point) : std::string(grapheme.substr(0, length));
      grapheme.remove_prefix(length);
    }
  }
  return out;
}

std::string SpellForPeople(int32_t point) {
  if (point == '\n') return "\\n";
  if (point == '\r') return "\\r";
  if (point == '\t') return "\\t";
  return fmt::format("\\u{{{:x}}}", point);
}

std::string SpellInUtf16(int32_t point) {
  if (point <= 0xFFFF) return fmt::format("\\u{:04x}", point);
  return fmt::format("\\u{:04x}\\u{:04x}", 0xD7C0 + (point >> 10), 0xDC00 + (point & 0x3FF));
}

absl::string_view ToAbsl(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string FoldCase(std::string_view name) { return Mapped(name, UTF8PROC_CASEFOLD); }

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string ValidUtf8(std::string_view text) { return Rewrite(text, nullptr); }

std::string Inert(std::string_view text) { return Rewrite(text, SpellForPeople); }

std::string EscapeHidden(std::string_view text) { return Rewrite(text, SpellInUtf16); }

std::string Quoted(std::string_view text) {
  return '"' + Inert(absl::StrReplaceAll(ToAbsl(text), {{"\\", "\\\\"}, {"\"", "\\\""}})) + '"';
}

std::string SqlIdentifier(std::string_view name) {
  return '"' + absl::StrReplaceAll(ToAbsl(name), {{"\"", "\"\""}}) + '"';
}

std::string Hex(std::string_view bytes) { return absl::BytesToHexString(ToAbsl(bytes)); }

std::optional<std::string> FromHex(std::string_view hex) {
  if (hex.size() % 2 != 0 || !std::ranges::all_of(hex, absl::ascii_isxdigit)) return std::nullopt;
  // Abseil's function for this has no form that both its old and its new releases accept.
  std::string bytes;
  for (const char* pair = hex.data(); pair != hex.data() + hex.size(); pair += 2) {
    uint8_t byte = 0;
    std::from_chars(pair, pair + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace reckon
