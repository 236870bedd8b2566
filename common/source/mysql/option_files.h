#pragma once

#include <map>
#include <string>

#include "common/source/mysql/url.h"

namespace reckon::mysql {

// Options by name: in lower case, with dashes, and without a `loose-` prefix. One that is given
// with no value is "1", and `skip-NAME` sets NAME to "0".
using Options = std::map<std::string, std::string>;

// The client's options from the usual files, or from the one that the URL names. The last setting
// wins. libmariadb could read them, but it lets them override the URL, and passes over ssl-mode.
absl::StatusOr<Options> ReadOptionFiles(const Url& url);

}  // namespace reckon::mysql
