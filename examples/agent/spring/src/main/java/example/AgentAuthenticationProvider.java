package example;

import java.util.ArrayList;
import java.util.Locale;
import java.util.Objects;
import org.springframework.security.authentication.AccountStatusUserDetailsChecker;
import org.springframework.security.authentication.AuthenticationProvider;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.core.Authentication;
import org.springframework.security.core.GrantedAuthority;
import org.springframework.security.core.authority.FactorGrantedAuthority;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.security.core.userdetails.UserDetailsPasswordService;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.core.userdetails.UsernameNotFoundException;

/** Checks logins through the agent. A {@code PasswordEncoder} would not know an unknown name. */
public final class AgentAuthenticationProvider implements AuthenticationProvider {
  private final Agent agent;
  private final UserDetailsService users;
  private final UserDetailsPasswordService passwords;

  /** Finds users in {@code users}, and gives their new records to {@code passwords}. */
  public AgentAuthenticationProvider(
      Agent agent, UserDetailsService users, UserDetailsPasswordService passwords) {
    this.agent = agent;
    this.users = users;
    this.passwords = passwords;
  }

  @Override
  public Authentication authenticate(Authentication login) {
    var name = login.getName().toLowerCase(Locale.ROOT);
    var password = Objects.toString(login.getCredentials(), "");
    var user = find(name);
    var replacement = agent.verify(name, password, user == null ? null : user.getPassword());
    // After the password, so that only its owner learns that an account is disabled.
    new AccountStatusUserDetailsChecker().check(user);
    replacement.ifPresent(record -> passwords.updatePassword(user, record));

    var authorities = new ArrayList<GrantedAuthority>(user.getAuthorities());
    authorities.add(
        FactorGrantedAuthority.fromAuthority(FactorGrantedAuthority.PASSWORD_AUTHORITY));
    return UsernamePasswordAuthenticationToken.authenticated(user, null, authorities);
  }

  @Override
  public boolean supports(Class<?> kind) {
    return UsernamePasswordAuthenticationToken.class.isAssignableFrom(kind);
  }

  private UserDetails find(String name) {
    try {
      // A collation may find a name by another spelling, whose shared rate would show it exists.
      var user = users.loadUserByUsername(name);
      return user.getUsername().toLowerCase(Locale.ROOT).equals(name) ? user : null;
    } catch (UsernameNotFoundException unknown) {
      return null;
    }
  }
}
