package example;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.security.authentication.BadCredentialsException;
import org.springframework.security.authentication.DisabledException;
import org.springframework.security.authentication.InternalAuthenticationServiceException;
import org.springframework.security.authentication.LockedException;
import org.springframework.security.authentication.ProviderManager;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.crypto.factory.PasswordEncoderFactories;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;

/** The repository's .ci/agent starts the agents, and names their URLs and their token's file. */
class LoginTest {
  private final Path tokenFile = Path.of(System.getenv("AGENT_TOKEN_FILE"));
  private final InMemoryUserDetailsManager users = new InMemoryUserDetailsManager();
  private Agent agent;

  @BeforeEach
  void addBcryptUser() throws IOException {
    agent = new Agent(URI.create(System.getenv("AGENT_URL")), tokenFile);
    var hash = PasswordEncoderFactories.createDelegatingPasswordEncoder().encode("hunter2");
    assertTrue(hash.startsWith("{bcrypt}"));
    users.createUser(User.withUsername("alice").password(hash).build());
  }

  @Test
  void loginMigratesBcryptUser() {
    assertThrows(BadCredentialsException.class, () -> logIn("alice", "guess"));
    assertTrue(logIn("Alice", "hunter2").isAuthenticated());
    assertTrue(users.loadUserByUsername("alice").getPassword().startsWith("{dmoprf}$dmoprf$"));
    assertEquals("alice", logIn("alice", "hunter2").getName());
  }

  @Test
  void onlyTheRightPasswordShowsThatAnAccountIsDisabled() {
    users.createUser(User.withUsername("bob").password(agent.hash("café")).disabled(true).build());
    assertThrows(DisabledException.class, () -> logIn("bob", "café"));
    assertThrows(BadCredentialsException.class, () -> logIn("bob", "cafè"));
    assertThrows(BadCredentialsException.class, () -> logIn("bob", "x".repeat(70_000)));
    assertThrows(BadCredentialsException.class, () -> logIn("bob", "x".repeat(530_000)));
  }

  @Test
  void unknownUserIsThrottled() {
    for (int guess = 0; guess < 5; guess++) {
      assertThrows(BadCredentialsException.class, () -> logIn("duke", "guess"));
    }
    assertThrows(LockedException.class, () -> logIn("duke", "guess"));
  }

  @Test
  void outageIsNoWrongPassword() throws IOException {
    agent = new Agent(URI.create(System.getenv("STRANDED_AGENT_URL")), tokenFile);
    assertUnchecked("unavailable");
  }

  @Test
  void wrongTokenIsNoWrongPassword(@TempDir Path folder) throws IOException {
    var wrong = Files.writeString(folder.resolve("token"), "wrong");
    agent = new Agent(URI.create(System.getenv("AGENT_URL")), wrong);
    assertUnchecked("bad_token");
  }

  private void assertUnchecked(String code) {
    var failure =
        assertThrows(InternalAuthenticationServiceException.class, () -> logIn("alice", "hunter2"));
    assertTrue(failure.getMessage().contains(code), failure.getMessage());
  }

  private Authentication logIn(String name, String password) {
    var manager = new ProviderManager(new AgentAuthenticationProvider(agent, users, users));
    return manager.authenticate(
        UsernamePasswordAuthenticationToken.unauthenticated(name, password));
  }
}
