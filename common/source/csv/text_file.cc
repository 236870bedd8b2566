#include "common/source/csv/text_file.h"

#include <array>
#include <cerrno>

#include "common/base/text.h"

namespace reckon::csv {
namespace {

using namespace std::string_view_literals;

// The first read must hold the header. Later ones, and the rows made of them, should fit the cache.
constexpr size_t kFirstReadBytes = 512 << 10;
constexpr size_t kReadBytes = 128 << 10;
// No byte of any encoding takes more in UTF-8.
constexpr size_t kMaxGrowth = 4;

constexpr size_t kLongestMark = 4;
// UTF-32's little-endian mark begins with UTF-16's.
constexpr auto kMarks =
    std::to_array<std::pair<std::string_view, const char*>>({{"\xEF\xBB\xBF", ""},
                                                             {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                             {"\xFF\xFE", "UTF-16LE"},
                                                             {"\xFE\xFF", "UTF-16BE"}});

}  // namespace

absl::StatusOr<TextFile> TextFile::Open(const std::string& path, const std::string& encoding) {
  ASSIGN_OR_RETURN(files::ByteStream bytes, files::ByteStream::Open(path));
  TextFile text(std::move(bytes));
  text.encoding_ = encoding;
  RETURN_IF_ERROR(text.bytes_.ReadMore(kLongestMark, text.unconverted_).status());
  for (const auto& [mark, name] : kMarks) {
    if (!text.unconverted_.starts_with(mark)) continue;
    text.unconverted_.erase(0, mark.size());
    text.encoding_ = name;
    break;
  }
  if (text.encoding_.empty()) return text;
  iconv_t converter = iconv_open("UTF-8", text.encoding_.c_str());
  // After // come options that would drop what does not convert.
  if (reinterpret_cast<intptr_t>(converter) != -1) text.converter_ = {converter, iconv_close};
  if (text.converter_ == nullptr || text.encoding_.find('/') != std::string::npos) {
    return Fail(Reason::kBadInput, "there is no encoding {}; `iconv -l` lists them",
                Quoted(text.encoding_));
  }
  return text;
}

absl::StatusOr<bool> TextFile::ReadMore(std::string& text) {
  const size_t bytes = std::exchange(has_read_, true) ? kReadBytes : kFirstReadBytes;
  if (converter_ == nullptr) {
    text += std::exchange(unconverted_, "");
    return bytes_.ReadMore(bytes, text);
  }
  ASSIGN_OR_RETURN(const bool more, bytes_.ReadMore(bytes, unconverted_));
  char* in = unconverted_.data();
  size_t in_left = unconverted_.size();
  size_t out_left = kMaxGrowth * in_left;
  text.resize(text.size() + out_left);
  char* out = text.data() + text.size() - out_left;
  const bool failed = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX &&
                      (errno != EINVAL || !more);
  text.resize(text.size() - out_left);
  unconverted_.erase(0, unconverted_.size() - in_left);
  if (failed) return Fail(Reason::kBadInput, "it is not {}", Inert(encoding_));
  return more;
}

}  // namespace reckon::csv
