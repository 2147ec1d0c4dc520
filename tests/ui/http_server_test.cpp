#include "sim/ui/http_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <future>
#include <semaphore>
#include <thread>

#include "tests/support/support.hpp"

namespace ringsim {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Client {
 public:
  Client(int port, const std::string& text) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    send(socket_, text.data(), text.size(), MSG_NOSIGNAL);
  }
  ~Client() { close(socket_); }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// All that comes until the server closes its end.
  std::string response() const {
    std::string text;
    std::array<char, 4096> buffer{};
    for (ssize_t count = 0; (count = read(socket_, buffer.data(), buffer.size())) > 0;)
      text.append(buffer.data(), count);
    return text;
  }

 private:
  int socket_;
};

/// Echoes a request's body. At /slow it works until it is asked to stop.
class HttpServer : public testing::Test {
 protected:
  void start(const HttpLimits& limits = {}) {
    service = {.limits = limits,
               .on_listening = [this](int bound) { listening.set_value(bound); },
               .respond = std::bind_front(&HttpServer::respond, this)};
    thread = std::jthread([this](const std::stop_token& stop) { serve_http(service, stop); });
    port = listening.get_future().get();
  }

  HttpResponse respond(const HttpRequest& request, const std::stop_token& stop) {
    ++calls;
    if (request.target == "/broken") throw std::logic_error("a fault");
    if (request.target == "/slow") {
      started.release();
      while (!stop.stop_requested()) std::this_thread::sleep_for(1ms);
      stopped.release();
    }
    return {200, "text/plain", request.body};
  }

  static std::string post(const std::string& target, const std::string& body = "",
                          const std::string& headers = "Host: localhost:9\r\nOrigin: http://localhost:9\r\n") {
    return fmt::format("POST {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", target, headers, body.size(), body);
  }

  std::string response_to(const std::string& text) const { return Client(port, text).response(); }

  HttpService service;
  std::promise<int> listening;
  std::atomic<int> calls = 0;
  std::counting_semaphore<> started{0};
  std::counting_semaphore<> stopped{0};
  int port = 0;
  std::jthread thread;
};

TEST_F(HttpServer, AnswersOnlyToALoopbackName) {
  start();
  const auto get = [&](const std::string& headers) { return response_to("GET / HTTP/1.1\r\n" + headers + "\r\n"); };
  for (const char* host : {"example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:80@a.test",
                           "127.0.0.10", "", "80", "localhost\r\nHost: example.test"})
    EXPECT_THAT(get(fmt::format("Host: {}\r\n", host)), StartsWith("HTTP/1.1 403")) << host;
  EXPECT_THAT(get(""), StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(calls, 0);
  for (const char* host : {"127.0.0.1", "127.0.0.1:8000", "localhost:1", "[::1]:8000"})
    EXPECT_THAT(get(fmt::format("Host: {}\r\n", host)), StartsWith("HTTP/1.1 200")) << host;
}

TEST_F(HttpServer, TakesAPostOnlyFromItsOwnPage) {
  start();
  for (const char* origin :
       {"", "Origin: null\r\n", "Origin: http://example.test\r\n", "Origin: http://localhost:8\r\n",
        "Origin: http://localhost:90\r\n", "Origin: https://localhost:9\r\n"})
    EXPECT_THAT(response_to(post("/", "x", std::string("Host: localhost:9\r\n") + origin)), StartsWith("HTTP/1.1 403"))
        << origin;
  EXPECT_THAT(response_to("GET / HTTP/1.1\r\nHost: localhost\r\nOrigin: http://example.test\r\n\r\n"),
              StartsWith("HTTP/1.1 403"));
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(response_to(post("/", "mine")), AllOf(EndsWith("mine"), HasSubstr("frame-ancestors 'none'")));
}

TEST_F(HttpServer, LimitsTheSizeOfARequest) {
  start({.body_bytes = 100});
  const std::string head = "POST / HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\n";
  for (const int bytes : {101, 5'000'000})
    EXPECT_THAT(response_to(post("/", std::string(bytes, 'x'))), StartsWith("HTTP/1.1 413")) << bytes;
  const std::string chunk = "40\r\n" + std::string(0x40, 'x') + "\r\n";
  EXPECT_THAT(response_to(head + "Transfer-Encoding: chunked\r\n\r\n" + chunk + chunk + "0\r\n\r\n"),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(response_to(head + "X-Long: " + std::string(100'000, 'x') + "\r\n\r\n"), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(response_to("not HTTP\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(response_to(post("/", std::string(100, 'x'))), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpServer, DropsARequestThatNeverEnds) {
  start({.transfer = 50ms});
  const std::string whole = post("/", "body");
  for (const std::size_t sent : {std::size_t{0}, std::size_t{20}, whole.size() - 1})
    EXPECT_EQ(response_to(whole.substr(0, sent)), "");
  EXPECT_EQ(calls, 0);
}

TEST_F(HttpServer, StopsWorkThatTakesTooLong) {
  start({.work = 200ms});
  EXPECT_THAT(response_to(post("/slow")), AllOf(StartsWith("HTTP/1.1 503"), HasSubstr("over 0.2 s")));
  EXPECT_TRUE(calls == 0 || stopped.try_acquire_for(30s));  // on a busy machine it may never have started
}

TEST_F(HttpServer, AnswersBesideSlowWorkAndStopsThatWhenItsClientLeaves) {
  start();
  {
    const Client slow(port, post("/slow"));
    started.acquire();
    EXPECT_THAT(response_to(post("/", "quick")), EndsWith("quick"));
    EXPECT_FALSE(stopped.try_acquire());
  }
  EXPECT_TRUE(stopped.try_acquire_for(30s));
}

TEST_F(HttpServer, StopsItsWorkWhenItIsStopped) {
  start();
  const Client slow(port, post("/slow"));
  started.acquire();
  thread = {};
  EXPECT_TRUE(stopped.try_acquire());
  EXPECT_EQ(slow.response(), "");
}

TEST_F(HttpServer, LimitsItsConnections) {
  start({.connections = 2});
  const Client first(port, "");
  const Client second(port, "");
  EXPECT_EQ(response_to(post("/")), "");
  EXPECT_EQ(calls, 0);
}

TEST_F(HttpServer, OutlivesAFault) {
  start();
  EXPECT_THAT(response_to(post("/broken")), AllOf(StartsWith("HTTP/1.1 500"), HasSubstr("a fault")));
  EXPECT_THAT(response_to(post("/", "still here")), EndsWith("still here"));
}

TEST_F(HttpServer, SaysWhatToDoAboutAPortInUse) {
  start();
  EXPECT_THAT(test::input_error_of([&] { serve_http({.port = port}, {}); }), HasSubstr("give another with --port"));
}

}  // namespace
}  // namespace ringsim
