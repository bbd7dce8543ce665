# Every replica of the controller answers, whether it leads or stands by.
apiVersion: v1
kind: Service
metadata:
  name: coppice-webhooks
  namespace: coppice-system
spec:
  selector:
    app.kubernetes.io/name: coppice-controller
  ports:
    - name: webhooks
      port: 443
      targetPort: 2750
