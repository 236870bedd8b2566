// How a MySQL URL and the option files become a connection, by the rules of the `mysql` client.
#pragma once

#include <mysql.h>

#include <memory>

#include "common/source/mysql/option_files.h"

namespace reckon::mysql {

using Handle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

// From the weakest to the strongest.
enum class SslMode { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };

// Where to connect, as whom, and how.
struct Login {
  // Whatever the URL says wins, and no option of the files weakens it.
  static absl::StatusOr<Login> Resolve(const Url& url, Options from_files);

  // Empty if it is not set.
  std::string option(const std::string& name) const {
    return options.contains(name) ? options.at(name) : "";
  }

  std::string database;
  bool over_tcp = false;
  uint16_t port = 0;
  SslMode ssl_mode = SslMode::kPreferred;
  Options options;
};

// It blocks, for up to 10 s at each step.
absl::StatusOr<Handle> LogIn(const Login& login);

}  // namespace reckon::mysql
