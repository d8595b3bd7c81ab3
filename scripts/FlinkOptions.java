import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.FallbackKey;

/** Prints each option that the jars on the class path declare: key, type, whether deprecated, and older keys. */
public class FlinkOptions {
    public static void main(String[] arguments) throws Exception {
        for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
            try (JarFile jar = new JarFile(path)) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    // A connector's options belong in a table's WITH clause.
                    String name = entry.getName();
                    if (name.matches("org/apache/flink/.*(Options|OptionsInternal|Utils?)\\.class")
                            && !name.matches(".*(shaded|[cC]onnector|formats|factories|hint).*")) {
                        print(name.replace(".class", "").replace('/', '.'));
                    }
                }
            }
        }
        System.exit(0);
    }

    private static void print(String name) throws Exception {
        try {
            Class<?> holder = Class.forName(name, false, FlinkOptions.class.getClassLoader());
            for (Field field : holder.getDeclaredFields()) {
                if (field.getType() == ConfigOption.class && Modifier.isStatic(field.getModifiers())) {
                    field.setAccessible(true);
                    ConfigOption<?> option = (ConfigOption<?>) field.get(null);
                    boolean deprecated = field.isAnnotationPresent(Deprecated.class) || holder.isAnnotationPresent(Deprecated.class);
                    StringBuilder line = new StringBuilder(option.key() + "\t" + type(option) + "\t" + deprecated);
                    for (FallbackKey older : option.fallbackKeys()) {
                        line.append("\t").append(older.isDeprecated() ? "" : "+").append(older.getKey());
                    }
                    System.out.println(line);
                }
            }
        } catch (LinkageError needsOtherJars) {
            System.err.println("left out " + name);
        }
    }

    private static String type(ConfigOption<?> option) throws Exception {
        Field type = ConfigOption.class.getDeclaredField("clazz"), list = ConfigOption.class.getDeclaredField("isList");
        type.setAccessible(true);
        list.setAccessible(true);
        Class<?> values = (Class<?>) type.get(option);
        if (list.getBoolean(option)) {
            return "List";
        }
        if (values.isEnum()) {
            return String.join("|", Arrays.stream(values.getEnumConstants()).map(String::valueOf).toList());
        }
        return values.getSimpleName();
    }
}
