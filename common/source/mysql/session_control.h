#pragma once

#include "common/source/mysql/connection.h"
#include "common/source/mysql/login.h"
#include "common/source/watch.h"

namespace reckon::mysql {

// Asks the connection what tells its session from every other, on any server.
absl::StatusOr<std::shared_ptr<const SessionControl>> ControlOf(const Login& login,
                                                                Connection& connection);

}  // namespace reckon::mysql
