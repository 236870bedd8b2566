// Takes over the waiting that libmariadb does within its blocking calls.
#pragma once

#include <mysql.h>
#include <sys/types.h>

#include "common/source/watch.h"

namespace reckon::mysql {

// Call it before connecting. From then on, a wait for the server ends after 10 s.
void BoundWaits(MYSQL* handle);

// While this lives, the waits of a connected handle go through its watch instead.
class WatchedSocket {
 public:
  explicit WatchedSocket(MYSQL* handle);
  WatchedSocket(const WatchedSocket&) = delete;
  WatchedSocket& operator=(const WatchedSocket&) = delete;
  ~WatchedSocket();

  Watch& watch() { return watch_; }

 private:
  Watch watch_;
  const ino_t inode_;
};

}  // namespace reckon::mysql
