#include "common/row/json_parts.h"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <array>
#include <charconv>
#include <string>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/json.h"

namespace reckon {
namespace {

using Kind = JsonPart::Kind;
using Visitor = absl::FunctionRef<absl::Status(const JsonPart&)>;

constexpr std::string_view kEscapes = "\"\\/bfnrt";
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t";

// RapidJSON and simdjson both refuse a number beyond 10^308, which a database's numeric can hold.
// Each step here moves past what it reads, or returns false and leaves the reason in `status_`.
class Splitter {
 public:
  Splitter(std::string_view json, JsonNumbers numbers) : json_(json), numbers_(numbers) {}

  absl::Status Run(Kind container, const Visitor& visit) {
    if (!IsUtf8(json_)) return Fail(Reason::kBadInput, "not JSON, since it is not UTF-8");
    const bool is_object = container == Kind::kObject;
    if (!SkipToken(is_object ? '{' : '['))
      return Fail(Reason::kBadInput, "not a JSON {}", is_object ? "object" : "array");
    if (ReadInside(is_object, 1, &visit)) {
      SkipSpace();
      if (at_ < json_.size()) Refuse("more follows its end");
    }
    return status_;
  }

 private:
  // A zero byte, which no rule accepts, stands for the end.
  char next() const { return at_ < json_.size() ? json_[at_] : '\0'; }

  bool Refuse(std::string_view problem) {
    status_ = Fail(Reason::kBadInput, "not JSON, at byte {}: {}", at_ + 1,
                   at_ < json_.size() ? problem : "it breaks off");
    return false;
  }

  void SkipSpace() {
    while (next() == ' ' || next() == '\t' || next() == '\r' || next() == '\n') ++at_;
  }

  bool Skip(char c) {
    if (next() != c) return false;
    ++at_;
    return true;
  }

  bool SkipToken(char c) {
    SkipSpace();
    return Skip(c);
  }

  bool SkipWord(std::string_view word) {
    if (!json_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  bool SkipDigits() {
    const size_t start = at_;
    while (absl::ascii_isdigit(next())) ++at_;
    return at_ > start;
  }

  // What follows an opening bracket. Only the outermost container has a visitor.
  bool ReadInside(bool is_object, size_t depth, const Visitor* visit) {
    if (depth > kMaxJsonDepth) {
      status_ = Fail(Reason::kLimitExceeded, "JSON is nested deeper than {}", kMaxJsonDepth);
      return false;
    }
    const char closer = is_object ? '}' : ']';
    if (SkipToken(closer)) return true;
    std::string name;
    std::string text;
    do {
      JsonPart part;
      if (is_object && !ReadName(name, part)) return false;
      SkipSpace();
      const size_t start = at_;
      if (!ReadValue(depth, text, part)) return false;
      part.source = json_.substr(start, at_ - start);
      if (visit != nullptr) status_ = (*visit)(part);
      if (!status_.ok()) return false;
    } while (SkipToken(','));
    return Skip(closer) || Refuse("a comma or a closing bracket is missing");
  }

  bool ReadName(std::string& scratch, JsonPart& part) {
    if (!SkipToken('"')) return Refuse("a name is missing");
    return ReadString(scratch, part.name) && (SkipToken(':') || Refuse("a colon is missing"));
  }

  bool ReadValue(size_t depth, std::string& scratch, JsonPart& part) {
    switch (next()) {
      case '"':
        part.kind = Kind::kString;
        ++at_;
        return ReadString(scratch, part.text);
      case '{':
      case '[':
        part.kind = json_[at_++] == '{' ? Kind::kObject : Kind::kArray;
        return ReadInside(part.kind == Kind::kObject, depth + 1, nullptr);
      case 't':
      case 'f':
        part.kind = Kind::kBool;
        return SkipWord("true") || SkipWord("false") || Refuse("this is no value");
      case 'n':
        return SkipWord("null") || Refuse("this is no value");
      default:
        part.kind = Kind::kNumber;
        return SkipNumber() || Refuse("this is no value");
    }
  }

  bool SkipNumber() {
    const bool is_negative = Skip('-');
    if (!Skip('0') && !SkipDigits()) {
      return numbers_ == JsonNumbers::kAlsoNonFinite &&
             (SkipWord("Infinity") || (!is_negative && SkipWord("NaN")));
    }
    if (Skip('.') && !SkipDigits()) return false;
    if (!Skip('e') && !Skip('E')) return true;
    if (!Skip('+')) Skip('-');
    return SkipDigits();
  }

  // What follows an opening quote. The content lies in `scratch` only if it has escapes.
  bool ReadString(std::string& scratch, std::string_view& content) {
    scratch.clear();
    for (;;) {
      const char* const start = json_.data() + at_;
      const char* end = start;
      while (end != json_.end() && *end != '"' && *end != '\\' && static_cast<uint8_t>(*end) >= ' ')
        ++end;
      content = {start, end};
      at_ += content.size();
      if (Skip('"')) break;
      if (!Skip('\\')) return Refuse("a string holds a control character");
      scratch += content;
      if (!ReadEscape(scratch)) return Refuse("a string has a bad escape");
    }
    if (!scratch.empty()) content = scratch += content;
    return true;
  }

  bool ReadEscape(std::string& out) {
    if (const size_t known = kEscapes.find(next()); known != std::string_view::npos) {
      out += kEscaped[known];
      ++at_;
      return true;
    }
    int32_t code = ReadCodeUnit();
    if (code >= 0xD800 && code < 0xDC00 && Skip('\\')) {
      const int32_t low = ReadCodeUnit() - 0xDC00;
      code = low >= 0 && low < 0x400 ? 0x10000 + (code - 0xD800) * 0x400 + low : -1;
    }
    if (code < 0 || !utf8proc_codepoint_valid(code)) return false;
    std::array<utf8proc_uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
    return true;
  }

  // A `u` and four hex digits, or else -1.
  int32_t ReadCodeUnit() {
    if (!Skip('u') || json_.size() - at_ < 4) return -1;
    uint16_t unit = 0;
    const char* const digits = json_.data() + at_;
    if (std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4) return -1;
    at_ += 4;
    return unit;
  }

  std::string_view json_;
  JsonNumbers numbers_;
  size_t at_ = 0;
  absl::Status status_;
};

}  // namespace

absl::Status ForEachJsonPart(std::string_view json, JsonPart::Kind container, Visitor visit,
                             JsonNumbers numbers) {
  return Splitter(json, numbers).Run(container, visit);
}

std::string JsonQuoted(std::string_view text) {
  std::string json = "\"";
  for (const char c : text) {
    const bool is_plain = c != '"' && c != '\\' && static_cast<uint8_t>(c) >= ' ';
    json += is_plain ? std::string(1, c) : fmt::format("\\u{:04x}", static_cast<int>(c));
  }
  return json + '"';
}

}  // namespace reckon
