#include "common/source/mysql/option_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "common/base/file.h"
#include "common/base/text.h"

namespace reckon::mysql {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxIncludeDepth = 10;

std::vector<fs::path> UsualFiles() {
  std::vector<fs::path> files = {"/etc/my.cnf", "/etc/mysql/my.cnf"};
  const char* server_home = secure_getenv("MARIADB_HOME");
  if (server_home == nullptr) server_home = secure_getenv("MYSQL_HOME");
  if (server_home != nullptr) files.push_back(fs::path(server_home) / "my.cnf");
  if (const char* home = secure_getenv("HOME")) files.push_back(fs::path(home) / ".my.cnf");
  return files;
}

std::string Trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

// Outside of quotes, a # that follows a space begins a comment.
std::string WithoutComment(const std::string& line) {
  char quote = 0;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '#' && quote == 0 && (i == 0 || absl::ascii_isspace(line[i - 1])))
      return line.substr(0, i);
    if (c == '\\') ++i;
    if ((c == '"' || c == '\'') && (quote == 0 || quote == c)) quote = quote == 0 ? c : '\0';
  }
  return line;
}

std::string Unquoted(std::string text) {
  if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0])
    text = text.substr(1, text.size() - 2);
  constexpr std::string_view kEscapes = "ntrbs\"'\\";
  constexpr std::string_view kMeanings = "\n\t\r\b \"'\\";
  for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    if (const size_t escape = kEscapes.find(text[at + 1]); escape != std::string_view::npos)
      text.replace(at, 2, 1, kMeanings[escape]);
  }
  return text;
}

void AddOption(const std::string& line, Options& options) {
  const size_t equals = line.find('=');
  std::string name = FoldCase(Trimmed(line.substr(0, equals)));
  std::ranges::replace(name, '_', '-');
  const auto take_prefix = [&](std::string_view prefix) {
    const bool found = name.starts_with(prefix);
    if (found) name.erase(0, prefix.size());
    return found;
  };
  take_prefix("loose-");
  take_prefix("enable-");
  const bool is_off = take_prefix("skip-") || take_prefix("disable-");
  // MariaDB's library has a second spelling for most options of TLS.
  if (name != "tls-version" && take_prefix("tls-")) name = "ssl-" + name;
  if (equals != std::string::npos) {
    options[name] = Unquoted(Trimmed(line.substr(equals + 1)));
  } else if (name != "password") {  // Alone, that asks for a prompt.
    options[name] = std::to_string(is_off ? 0 : 1);
  }
}

void ReadFile(const fs::path& file, const std::set<std::string>& groups, int depth,
              Options& options) {
  if (depth > kMaxIncludeDepth) return;
  const std::string text = ReadSmallFile(file).value_or("");
  bool applies = false;
  for (const absl::string_view whole : absl::StrSplit(text, '\n')) {
    const std::string line = Trimmed(WithoutComment(std::string(whole)));
    const size_t gap = std::min(line.find_first_of(" \t"), line.size());
    const std::string word = line.substr(0, gap);
    if (word == "!include") {
      ReadFile(Trimmed(line.substr(gap)), groups, depth + 1, options);
    } else if (word == "!includedir") {
      std::vector<fs::path> files = ListFolder(Trimmed(line.substr(gap)));
      std::ranges::sort(files);
      for (const fs::path& each : files) {
        if (each.extension() == ".cnf") ReadFile(each, groups, depth + 1, options);
      }
    } else if (line.starts_with('[')) {
      applies = groups.contains(FoldCase(Trimmed(line.substr(1, line.find(']') - 1))));
    } else if (applies && !line.empty() && !line.starts_with(';')) {
      AddOption(line, options);
    }
  }
}

}  // namespace

absl::StatusOr<Options> ReadOptionFiles(const Url& url) {
  std::vector<fs::path> files = UsualFiles();
  if (url.options.contains("defaults-file")) {
    files = {url.option("defaults-file")};
    RETURN_IF_ERROR(ReadSmallFile(files[0]).status());
  }
  const std::set<std::string> groups = {"client", "client-server", "client-mariadb",
                                        FoldCase(url.group())};
  Options options;
  for (const fs::path& file : files) ReadFile(file, groups, 0, options);
  return options;
}

}  // namespace reckon::mysql
