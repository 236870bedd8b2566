// Following MySQL and MariaDB. docs/mysql-follow.md says what that needs and promises.
#pragma once

#include "common/source/change_stream.h"

namespace reckon::mysql {

// It does not connect. It leaves nothing in the database, and so has no use for the settings.
std::unique_ptr<ChangeLog> OpenChangeLog(const std::string& url, const FollowerSettings& settings);

}  // namespace reckon::mysql
