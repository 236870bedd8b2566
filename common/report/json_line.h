#pragma once

#include <absl/time/time.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/report/report_text.h"

namespace reckon {

// One line of JSON Lines: an object that begins with its "type". Strings must be valid UTF-8. All
// that is not ASCII is escaped, so that no reader finds a line break or a control inside one.
class JsonLine {
 public:
  explicit JsonLine(std::string_view type) {
    writer_.SetMaxDecimalPlaces(6);
    writer_.StartObject();
    Add("type", type);
  }

  template <typename T>
  JsonLine& Add(std::string_view name, const T& value) {
    Write(name);
    Write(value);
    return *this;
  }

  template <typename Range, typename Projection = std::identity>
  JsonLine& AddList(std::string_view name, const Range& items, Projection project = {}) {
    Write(name);
    writer_.StartArray();
    for (const auto& item : items) Write(std::invoke(project, item));
    writer_.EndArray();
    return *this;
  }

  // A list with an object for each item, whose members `add_members` adds.
  template <typename Range, typename Function>
  void AddObjects(std::string_view name, const Range& items, Function add_members) {
    Write(name);
    writer_.StartArray();
    for (const auto& item : items) {
      writer_.StartObject();
      add_members(item);
      writer_.EndObject();
    }
    writer_.EndArray();
  }

  // Between these two, members go into an inner object.
  void Enter(std::string_view name) {
    Write(name);
    writer_.StartObject();
  }
  void Leave() { writer_.EndObject(); }

  // Returns the line with its line end. Nothing more can be added afterwards.
  std::string Finish() {
    writer_.EndObject();
    buffer_.Put('\n');
    return {buffer_.GetString(), buffer_.GetSize()};
  }

 private:
  static constexpr auto kPlain = [] {
    std::array<bool, 256> plain{};
    for (unsigned char c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
    return plain;
  }();

  void Write(std::string_view text) {
    // With no branch for a character, since texts are short and their lengths hard to foresee.
    bool is_plain = true;
    for (const unsigned char c : text) is_plain &= kPlain[c];
    if (!is_plain) {
      writer_.String(text.data(), static_cast<rapidjson::SizeType>(text.size()));
      return;
    }
    // The writer would decode and encode each character, which is most of the cost of a line.
    writer_.RawValue("\"", 1, rapidjson::kStringType);
    *std::ranges::copy(text, buffer_.Push(text.size() + 1)).out = '"';
  }
  void Write(absl::Time time) { Write(TimeText(time)); }
  void Write(std::nullptr_t) { writer_.Null(); }
  void Write(uint64_t number) { writer_.Uint64(number); }
  void Write(double number) { writer_.Double(number); }
  void Write(bool flag) { writer_.Bool(flag); }

  // Given none, the buffer and the writer would each allocate one.
  rapidjson::CrtAllocator allocator_;
  rapidjson::StringBuffer buffer_{&allocator_};
  rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::ASCII<>> writer_{
      buffer_, &allocator_};
};

}  // namespace reckon
