import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Builds J48 on an ARFF file several times, and prints the seconds of this thread's processor time that each took. */
public class TimeJ48 {
    public static void main(String[] arguments) throws Exception {
        Instances data = new Instances(new FileReader(arguments[0]));
        data.setClassIndex(data.numAttributes() - 1);
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (int build = 0; build < Integer.parseInt(arguments[1]); build++) {
            long start = clock.getCurrentThreadCpuTime();
            new J48().buildClassifier(data);
            System.out.println((clock.getCurrentThreadCpuTime() - start) / 1e9);
        }
    }
}
