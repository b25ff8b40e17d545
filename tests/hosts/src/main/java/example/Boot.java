package example;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import org.springframework.boot.SpringApplication;

/** A Spring Boot application, whose jars lie inside its own. */
public class Boot {
  /** With an argument, DJL is first used on a thread of the common pool, which cannot see them. */
  public static void main(String[] args) {
    SpringApplication.run(Boot.class);
    if (args.length == 0) {
      Work.main(args);
    } else {
      CompletableFuture.runAsync(() -> Work.main(args), ForkJoinPool.commonPool()::execute).join();
    }
  }
}
