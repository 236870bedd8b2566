#include "common/row/json.h"

#include <fmt/core.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/row/number.h"
#include "common/row/value.h"

namespace reckon {
namespace {

// Beyond this, a number is written with an exponent, so that the text does not outgrow its input.
constexpr int64_t kMaxPlainExponent = 20;
// A thread keeps its buffers from one document to the next, unless one was larger than this.
constexpr size_t kMaxReusedBytes = 64 << 10;

bool NeedsEscape(char c) { return static_cast<uint8_t>(c) < 0x20 || c == '"' || c == '\\'; }

void WriteEscaped(std::string_view text, ByteWriter& out) {
  while (true) {
    const auto* const special = std::ranges::find_if(text, [](char c) { return NeedsEscape(c); });
    out.Raw({text.begin(), special});
    if (special == text.end()) break;
    out.Raw(*special < 0x20 ? fmt::format("\\u{:04x}", int{*special})
                            : std::string{'\\', *special});
    text = {special + 1, text.end()};
  }
}

// The usual number is short and has no exponent. It then needs only to lose what is redundant.
std::optional<std::string_view> TrimmedIfPlain(std::string_view number) {
  if (std::ssize(number) > kMaxPlainExponent) return std::nullopt;
  bool has_point = false;
  for (const char c : number) {
    if (c == 'e' || c == 'E') return std::nullopt;
    has_point = has_point || c == '.';
  }
  while (has_point && number.ends_with('0')) number.remove_suffix(1);
  if (number.ends_with('.')) number.remove_suffix(1);
  return number == "-0" ? "0" : number;
}

// Receives RapidJSON's events, and writes the canonical text as they come. Each value is followed
// by a comma, which the end of its container takes back.
class Canonicalizer : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Canonicalizer> {
 public:
  using Size = rapidjson::SizeType;

  // The result is valid until the next call.
  std::optional<std::string_view> Convert(std::string_view document) {
    text_.Clear();
    members_.clear();
    depth_ = 0;
    has_escapes_ = document.find('\\') != std::string_view::npos;
    // The parser is much quicker where it may write, and takes a zero byte for the end.
    copy_ = document;
    rapidjson::InsituStringStream stream(copy_.data());
    constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseInsituFlag;
    if (reader_.Parse<kFlags>(stream, *this).IsError() || stream.Tell() != document.size())
      return std::nullopt;
    return text_.view().substr(0, text_.size() - 1);
  }

  bool Null() { return EndValue("null"); }
  bool Bool(bool value) { return EndValue(value ? "true" : "false"); }

  bool String(const char* text, Size size, bool /*copy*/) {
    WriteString({text, size}, ',');
    return true;
  }

  bool RawNumber(const char* text, Size size, bool /*copy*/) {
    if (const auto plain = TrimmedIfPlain({text, size})) return EndValue(*plain);
    const std::optional<Decimal> number = ParseDecimal({text, size});
    if (!number) return false;
    if (std::abs(number->exponent) <= kMaxPlainExponent) return EndValue(PlainText(*number));
    return EndValue(
        fmt::format("{}{}e{}", number->negative ? "-" : "", number->digits, number->exponent));
  }

  bool Key(const char* text, Size size, bool /*copy*/) {
    Member& member = members_.emplace_back();
    member.start = text_.size();
    WriteString({text, size}, ':');
    member.value_start = text_.size();
    return true;
  }

  bool StartObject() { return Open('{'); }
  bool StartArray() { return Open('['); }
  bool EndArray(Size count) { return Close(count, ']'); }

  bool EndObject(Size count) {
    if (count > 1) Sort(std::span(members_).last(count));
    members_.resize(members_.size() - count);
    return Close(count, '}');
  }

 private:
  // Places in the text.
  struct Member {
    size_t start = 0;
    size_t value_start = 0;
    size_t end = 0;
  };

  void WriteString(std::string_view text, char separator) {
    text_.Fixed('"');
    has_escapes_ ? WriteEscaped(text, text_) : text_.Raw(text);
    text_.Fixed(std::array{'"', separator});
  }

  bool EndValue(std::string_view last_part) {
    text_.Raw(last_part);
    text_.Fixed(',');
    return true;
  }

  bool Open(char opener) {
    text_.Fixed(opener);
    return ++depth_ <= kMaxJsonDepth;
  }

  bool Close(Size count, char closer) {
    --depth_;
    if (count > 0) text_.EndAt(text_.view().end() - 1);
    return EndValue({&closer, 1});
  }

  // Rearranges the members with which the text ends.
  void Sort(std::span<Member> members) {
    const size_t first = members.front().start;
    const char* const text = text_.view().data();
    for (size_t i = 0; i < members.size(); ++i)
      members[i].end = i + 1 < members.size() ? members[i + 1].start : text_.size();
    std::ranges::sort(members, [text](const Member& left, const Member& right) {
      // Most names differ in their first letter, which follows the quote.
      const auto initial = [text](const Member& of) { return Load<uint8_t>(text + of.start + 1); };
      if (initial(left) != initial(right)) return initial(left) < initial(right);
      const int order = std::string_view(text + left.start, text + left.value_start)
                            .compare({text + right.start, text + right.value_start});
      // Repeated names all stay, in their order: readers disagree on which of them counts.
      return order != 0 ? order < 0 : left.start < right.start;
    });
    sorted_.Clear();
    for (const Member& member : members) sorted_.Raw({text + member.start, text + member.end});
    text_.Overwrite(first, sorted_.view());
  }

  rapidjson::Reader reader_;
  std::string copy_;
  // Otherwise none of its strings needs one.
  bool has_escapes_ = false;
  ByteWriter text_;
  ByteWriter sorted_;
  // Of all objects that are open, from the outermost on.
  std::vector<Member> members_;
  size_t depth_ = 0;
};

bool WriteWith(Canonicalizer& canonicalizer, std::string_view text, ByteWriter& out) {
  const std::optional<std::string_view> canonical = canonicalizer.Convert(text);
  if (canonical) WriteValue({Tag::kJson, *canonical}, out);
  return canonical.has_value();
}

}  // namespace

bool WriteJson(std::string_view text, ByteWriter& out) {
  thread_local Canonicalizer reused;
  if (text.size() <= kMaxReusedBytes) return WriteWith(reused, text, out);
  Canonicalizer own;
  return WriteWith(own, text, out);
}

void WriteJsonOrText(std::string_view text, ByteWriter& out) {
  if (!WriteJson(text, out)) WriteText(text, out);
}

}  // namespace reckon
