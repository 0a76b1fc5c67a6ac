package example;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.InternalAuthenticationServiceException;
import org.springframework.security.authentication.LockedException;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Calls {@code dmoprf agent --listen}, since Java's HTTP client cannot open a Unix socket. */
public final class Agent {
  private static final JsonMapper JSON = new JsonMapper();

  private final HttpClient client =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .proxy(HttpClient.Builder.NO_PROXY)
          .build();
  private final URI url;
  private final String token;

  /** Takes the agent's URL and its {@code --token-file}. It does not connect yet. */
  public Agent(URI url, Path tokenFile) throws IOException {
    this.url = url;
    this.token = Files.readString(tokenFile).strip();
  }

  /** Makes a record, in place of {@code PasswordEncoder.encode}. */
  public String hash(String password) {
    return post("/v1/hash", Map.of("password", password)).get("record").stringValue();
  }

  /**
   * Returns only for a match, with any record to store in place of {@code stored}.
   *
   * @param stored a record, an older hash, or null for an unknown user
   * @throws BadCredentialsException for a wrong password or an unknown user
   * @throws LockedException after too many attempts
   * @throws InternalAuthenticationServiceException if the password could not be checked
   */
  public Optional<String> verify(String name, String password, String stored) {
    var fields = new HashMap<>(Map.of("name", name, "password", password));
    fields.put("stored", stored);
    return post("/v1/verify", fields).path("replacement").stringValueOpt();
  }

  private JsonNode post(String path, Map<String, String> fields) {
    var request =
        HttpRequest.newBuilder(url.resolve(path))
            .header("Authorization", "Bearer " + token)
            .header("Content-Type", "application/json")
            .timeout(Duration.ofMinutes(1))
            .POST(HttpRequest.BodyPublishers.ofString(JSON.writeValueAsString(fields)))
            .build();
    try {
      var response = client.send(request, HttpResponse.BodyHandlers.ofString());
      var answer = JSON.readTree(response.body());
      if (response.statusCode() == 200) {
        return answer;
      }
      throw switch (answer.path("code").asString()) {
        case "wrong_password", "password_too_long", "too_large" ->
            new BadCredentialsException("Wrong password");
        case "throttled" -> new LockedException("Too many attempts. Try again later.");
        default -> new InternalAuthenticationServiceException("dmoprf agent: " + answer);
      };
    } catch (IOException | JacksonException cause) {
      throw new InternalAuthenticationServiceException("dmoprf agent: no answer", cause);
    } catch (InterruptedException cause) {
      Thread.currentThread().interrupt();
      throw new InternalAuthenticationServiceException("dmoprf agent: interrupted", cause);
    }
  }
}
