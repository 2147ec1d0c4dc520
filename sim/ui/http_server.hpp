#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>

namespace ringsim {

struct HttpRequest {
  std::string method;
  std::string target;
  std::string body;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
};

/// A refusal, as a line of plain text.
HttpResponse http_error(int status, const std::string& message);

struct HttpLimits {
  std::size_t body_bytes = 1'000'000;
  std::chrono::milliseconds transfer{10'000};  // of a whole request, and of a whole response
  std::chrono::milliseconds work{120'000};
  int connections = 64;
  int threads = 12;  // two pages' worth: a browser opens six connections to a server
};

struct HttpService {
  int port = 0;  // 0: any that is free
  HttpLimits limits = {};
  std::function<void(int port)> on_listening;
  /// Runs on any of several threads. It is asked to stop when its client has gone or its time is up.
  std::function<HttpResponse(const HttpRequest&, const std::stop_token&)> respond;
};

/// Serves 127.0.0.1 until a stop is requested, and only to that server's own pages. Throws InputError if it cannot have
/// the port.
void serve_http(const HttpService& service, const std::stop_token& stop);

}  // namespace ringsim
